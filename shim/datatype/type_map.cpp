#include "shim/datatype/type_map.h"

namespace venturi {

void TypeMap::append_run(std::int64_t offset, std::uint64_t bytes) {
  if (bytes == 0) return;
  Piece* last = pieces_.empty() ? nullptr : &pieces_.back();
  if (last != nullptr && last->is_run() &&
      last->offset + static_cast<std::int64_t>(last->unit_bytes) == offset) {
    last->unit_bytes += bytes;
  } else {
    pieces_.push_back({size_, offset, 1, 0, bytes, nullptr});
  }
  size_ += bytes;
}

void TypeMap::append(std::int64_t offset, std::uint64_t count, std::int64_t stride,
                     const Shared& unit) {
  if (count == 0 || unit->size_ == 0) return;
  const Piece& first = unit->pieces_.front();
  const bool dense = unit->pieces_.size() == 1 && first.is_run();
  if (dense && (count == 1 || stride == static_cast<std::int64_t>(unit->size_))) {
    append_run(offset + first.offset, count * unit->size_);
    return;
  }
  pieces_.push_back({size_, dense ? offset + first.offset : offset, count, stride, unit->size_,
                     dense ? nullptr : unit});
  size_ += count * unit->size_;
}

std::optional<std::int64_t> TypeMap::find_run(std::uint64_t position, std::uint64_t bytes) const {
  const Piece& piece = *containing(position);
  const std::uint64_t skip = (position - piece.position) % piece.unit_bytes;
  if (skip + bytes > piece.unit_bytes) return std::nullopt;
  const std::int64_t offset = piece.offset_of((position - piece.position) / piece.unit_bytes);
  if (!piece.unit) return offset + static_cast<std::int64_t>(skip);
  const auto inner = piece.unit->find_run(skip, bytes);
  return inner ? std::optional(offset + *inner) : std::nullopt;
}

std::vector<TypeMap::Piece>::const_iterator TypeMap::containing(std::uint64_t position) const {
  return std::partition_point(pieces_.begin(), pieces_.end(),
                              [&](const Piece& piece) { return piece.position <= position; }) -
         1;
}

}  // namespace venturi
