#include "shim/datatype/user_buffer.h"

#include <algorithm>
#include <cstring>

#include "algorithms/blocks.h"
#include "shim/datatype/device.h"

namespace venturi {
namespace {

/// From a block's offset to that of the element after it.
using Range = std::pair<std::int64_t, std::int64_t>;

bool any_overlap(std::vector<Range> ranges) {
  std::sort(ranges.begin(), ranges.end());
  return std::adjacent_find(ranges.begin(), ranges.end(),
                            [](Range a, Range b) { return a.second > b.first; }) != ranges.end();
}

}  // namespace

UserBuffer::UserBuffer(const void* base, std::span<const Block> blocks, DeviceCopy device_copy)
    : base_(reinterpret_cast<std::uintptr_t>(base)), device_copy_(std::move(device_copy)) {
  std::vector<Range> ranges;
  MPI_Datatype last = MPI_DATATYPE_NULL;
  Datatype decoded;
  for (const Block& block : blocks) {
    if (block.count == 0) continue;
    if (block.type != last) decoded = decode_datatype(block.type);
    last = block.type;
    if (decoded.map->size() == 0) continue;
    element_ = size() == 0 ? decoded.element : common_element(element_, decoded.element);
    map_.append(block.offset, block.count, decoded.extent, decoded.map);
    ranges.emplace_back(std::minmax({block.offset, block.offset + block.count * decoded.extent}));
  }
  overlaps_itself_ = any_overlap(std::move(ranges));
  if (size() == 0 || !device_driver_loaded()) return;
  // With MPI_BOTTOM one type can reach into several allocations.
  auto look = [&](std::int64_t offset, std::size_t) {
    on_device_ = on_device_ || is_device_memory(address(offset));
  };
  map_.for_each_run(0, base == MPI_BOTTOM ? size() : 1, look);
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
  auto take = [this, next = into.data()](std::int64_t run, std::size_t bytes) mutable {
    copy(address(run), next, bytes);
    next += bytes;
  };
  map_.for_each_run(offset, into.size(), take);
}

void UserBuffer::write(std::uint64_t offset, ConstBytes from) const {
  auto put = [this, next = from.data()](std::int64_t run, std::size_t bytes) mutable {
    copy(next, address(run), bytes);
    next += bytes;
  };
  map_.for_each_run(offset, from.size(), put);
}

std::byte* UserBuffer::address(std::int64_t offset) const {
  return reinterpret_cast<std::byte*>(base_ + offset);
}

inline void UserBuffer::copy(const std::byte* from, std::byte* to, std::size_t bytes) const {
  // A strided type's runs are often one element, which a copy of fixed size moves without a call.
  if (on_device_) {
    device_copy_({from, bytes}, {to, bytes});
  } else if (bytes == 8) {
    std::memmove(to, from, 8);
  } else if (bytes == 4) {
    std::memmove(to, from, 4);
  } else {
    std::memmove(to, from, bytes);
  }
}

}  // namespace venturi
