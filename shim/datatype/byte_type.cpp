#include "shim/datatype/byte_type.h"

#include <algorithm>
#include <climits>

#include "shim/errors.h"

namespace venturi {
namespace {

/// Each level takes stack, here and in MPI.
constexpr int deepest_nesting = 12;

}  // namespace

ByteType::~ByteType() {
  for (MPI_Datatype& type : made_) {
    if (type != MPI_DATATYPE_NULL) PMPI_Type_free(&type);
  }
}

void ByteType::Members::add(MPI_Aint start, std::uint64_t count, MPI_Datatype type,
                            std::int64_t extent) {
  while (count > 0) {
    const int part = static_cast<int>(std::min<std::uint64_t>(count, INT_MAX));
    counts.push_back(part);
    starts.push_back(start);
    types.push_back(type);
    start += part * extent;
    count -= part;
  }
}

void ByteType::append(ConstBytes run) {
  members_.add(reinterpret_cast<MPI_Aint>(run.data()), run.size(), MPI_BYTE, 1);
}

bool ByteType::append(const UserBuffer& buffer, std::uint64_t position) {
  return position >= buffer.size() ||
         add_map(members_, static_cast<MPI_Aint>(buffer.base()), buffer.map(), position, 0);
}

MPI_Datatype ByteType::commit() {
  make_struct(members_);
  members_ = {};
  check_raised(PMPI_Type_commit(&made_.back()));
  return made_.back();
}

bool ByteType::add_map(Members& members, MPI_Aint base, const TypeMap& map, std::uint64_t position,
                       int depth) {
  if (depth > deepest_nesting) return false;
  const IndexedBlocks* const blocks = map.blocks();
  const std::size_t end = blocks != nullptr ? blocks->size() : map.pieces().size();
  for (auto [index, skip] = map.find(position); index < end; ++index, skip = 0) {
    const TypeMap::Piece& piece = map.pieces()[blocks != nullptr ? 0 : index];
    const MPI_Aint start =
        base + piece.unit.offset + (blocks != nullptr ? blocks->offset(index) : 0);
    const std::uint64_t count = blocks != nullptr ? blocks->length(index) : piece.count;
    if (!add_copies(members, start, piece, count, skip, depth)) return false;
  }
  return true;
}

bool ByteType::add_copies(Members& members, MPI_Aint start, const TypeMap::Piece& piece,
                          std::uint64_t count, std::uint64_t skip, int depth) {
  const TypeLayout& unit = piece.unit;
  if (unit.dense(piece.stride) || piece.is_run()) {
    members.add(start + static_cast<MPI_Aint>(skip), count * unit.bytes - skip, MPI_BYTE, 1);
    return true;
  }
  auto first = static_cast<std::int64_t>(skip / unit.bytes);
  if (skip % unit.bytes != 0 &&
      !add_unit(members, start + first++ * piece.stride, unit, skip % unit.bytes, depth)) {
    return false;
  }
  if (std::uint64_t(first) == count) return true;
  if (!units_.contains(&piece)) {
    Members one;
    if (!add_unit(one, 0, unit, 0, depth)) return false;
    MPI_Datatype unpadded = make_struct(one);
    check_raised(PMPI_Type_create_resized(unpadded, 0, piece.stride,
                                          &made_.emplace_back(MPI_DATATYPE_NULL)));
    units_[&piece] = made_.back();
  }
  members.add(start + first * piece.stride, count - first, units_[&piece], piece.stride);
  return true;
}

bool ByteType::add_unit(Members& members, MPI_Aint start, const TypeLayout& unit,
                        std::uint64_t skip, int depth) {
  if (unit.map) return add_map(members, start, *unit.map, skip, depth + 1);
  members.add(start + static_cast<MPI_Aint>(skip), unit.bytes - skip, MPI_BYTE, 1);
  return true;
}

MPI_Datatype ByteType::make_struct(const Members& members) {
  check_raised(PMPI_Type_create_struct(
      static_cast<int>(members.counts.size()), members.counts.data(), members.starts.data(),
      members.types.data(), &made_.emplace_back(MPI_DATATYPE_NULL)));
  return made_.back();
}

}  // namespace venturi
