#include "shim/datatype/user_buffer.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "algorithms/blocks.h"
#include "shim/datatype/device.h"
#include "shim/datatype/pack.h"
#include "shim/datatype/private_memory.h"
#include "shim/datatype/traversal.h"

namespace venturi {
namespace {

/// The bytes from a block's first element to the one after its last.
struct Footprint {
  /// Elements with gaps may interleave, as a matrix's columns and tiles do. They are known to
  /// collide only if they are of one type and a whole number of extents apart.
  std::pair<MPI_Datatype, std::int64_t> lattice;
  std::int64_t start;
  std::int64_t end;

  auto operator<=>(const Footprint&) const = default;
};

Footprint footprint_of(const UserBuffer::Block& block, const Datatype& type) {
  const std::int64_t start = block.offset + type.layout.offset;
  const std::int64_t span = block.count * type.extent;
  if (type.layout.dense(type.extent)) return {{MPI_DATATYPE_NULL, 0}, start, start + span};
  const std::int64_t step = std::max<std::int64_t>(std::abs(type.extent), 1);
  return {{block.type, (start % step + step) % step},
          start + std::min<std::int64_t>(span, 0),
          start + std::max<std::int64_t>(span, 0)};
}

bool any_overlap(std::vector<Footprint>& footprints) {
  if (!std::ranges::is_sorted(footprints)) std::ranges::sort(footprints);
  return std::ranges::adjacent_find(footprints, [](const Footprint& a, const Footprint& b) {
           return a.lattice == b.lattice && a.end > b.start;
         }) != footprints.end();
}

using VisitRun = std::function<void(RunStart start, std::size_t bytes)>;

struct OneByOne {
  const VisitRun& visit;

  void operator()(RunStart start, std::size_t bytes) const { visit(start, bytes); }
  void operator()(std::size_t bytes, std::uint64_t count, auto start_of) const {
    for (std::uint64_t i = 0; i < count; ++i) visit(start_of(i), bytes);
  }
};

void for_each_run(const TypeMap& map, std::uint64_t position, std::uint64_t bytes,
                  const VisitRun& visit) {
  Traversal<OneByOne>::over(map, position, bytes, {visit});
}

}  // namespace

UserBuffer::UserBuffer(const void* base, std::span<const Block> blocks, DeviceCopy device_copy)
    : base_(reinterpret_cast<std::uintptr_t>(base)), device_copy_(std::move(device_copy)) {
  std::vector<Footprint> footprints;
  if (blocks.size() > 1) footprints.reserve(blocks.size());
  MPI_Datatype last = MPI_DATATYPE_NULL;
  Datatype type;
  for (const Block& block : blocks) {
    if (block.count == 0) continue;
    if (block.type != last) type = decode_datatype(block.type);
    last = block.type;
    if (type.layout.bytes == 0) continue;
    element_ = size() == 0 ? type.element : common_element(element_, type.element);
    untyped_ = type.untyped && (size() == 0 || untyped_);
    map_.append(block.offset, block.count, type.extent, type.layout);
    if (blocks.size() > 1) footprints.push_back(footprint_of(block, type));
  }
  overlaps_itself_ = any_overlap(footprints);

  if (size() == 0 || !device_driver_loaded()) return;
  // With MPI_BOTTOM one type can reach into several allocations.
  for_each_run(map_, 0, base == MPI_BOTTOM ? size() : 1, [&](RunStart run, std::size_t) {
    on_device_ = on_device_ || is_device_memory(address(run.offset));
  });
}

bool UserBuffer::is_private() const {
  if (size() == 0) return true;
  std::uintptr_t first = UINTPTR_MAX;
  std::uintptr_t end = 0;
  for_each_run(map_, 0, size(), [&](RunStart run, std::size_t bytes) {
    const std::uintptr_t start = base_ + run.offset;
    first = std::min(first, start);
    end = std::max(end, start + bytes);
  });
  return is_private_memory(first, end);
}

ConstBytes UserBuffer::sample(std::vector<std::byte>& room) const {
  if (size() == 0 || on_device_) return {};
  if (const std::byte* all = direct(0, size())) return {all, size()};
  constexpr std::uint64_t most = 32 << 10;
  room.resize(std::min(size(), most));
  read((size() - room.size()) / 2 / cut_alignment * cut_alignment, room);
  return room;
}

std::byte* UserBuffer::direct(std::uint64_t offset, std::size_t bytes) const {
  const auto run = on_device_ ? std::nullopt : map_.find_run(offset, bytes);
  return run ? address(*run) : nullptr;
}

void UserBuffer::read(std::uint64_t offset, Bytes into) const {
  if (!on_device_) return pack(map_, base_, offset, into);
  for_each_run(map_, offset, into.size(), [&](RunStart run, std::size_t bytes) {
    device_copy_({address(run.offset), bytes}, into.subspan(run.packed, bytes));
  });
}

void UserBuffer::write(std::uint64_t offset, ConstBytes from) const {
  if (!on_device_) return unpack(map_, base_, offset, from);
  for_each_run(map_, offset, from.size(), [&](RunStart run, std::size_t bytes) {
    device_copy_(from.subspan(run.packed, bytes), {address(run.offset), bytes});
  });
}

std::byte* UserBuffer::address(std::int64_t offset) const {
  return reinterpret_cast<std::byte*>(base_ + offset);
}

}  // namespace venturi
