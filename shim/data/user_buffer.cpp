#include "shim/data/user_buffer.h"

#include <algorithm>
#include <cstring>

#include "algorithms/blocks.h"
#include "shim/data/device.h"

namespace venturi {
namespace {

bool any_overlap(std::vector<UserBuffer::Block> blocks) {
  using Block = UserBuffer::Block;
  std::erase_if(blocks, [](Block block) { return block.count == 0; });
  std::sort(blocks.begin(), blocks.end(), [](Block a, Block b) { return a.first < b.first; });
  return std::adjacent_find(blocks.begin(), blocks.end(), [](Block a, Block b) {
           return a.first + a.count > b.first;
         }) != blocks.end();
}

}  // namespace

UserBuffer::UserBuffer(const void* base, MPI_Datatype type, std::span<const Block> blocks,
                       const MpiTransport* transport)
    : base_(reinterpret_cast<std::uintptr_t>(base)), transport_(transport) {
  // Without elements the type may be anything.
  if (std::all_of(blocks.begin(), blocks.end(), [](Block block) { return block.count == 0; }))
    return;
  const Datatype decoded = decode_datatype(type);
  element_ = decoded.element;
  overlaps_itself_ = any_overlap({blocks.begin(), blocks.end()});
  for (const Block block : blocks) {
    map_.append(block.first * decoded.extent, block.count, decoded.extent, decoded.map);
  }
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
    transport_->copy({from, bytes}, {to, bytes});
  } else if (bytes == 8) {
    std::memmove(to, from, 8);
  } else if (bytes == 4) {
    std::memmove(to, from, 4);
  } else {
    std::memmove(to, from, bytes);
  }
}

}  // namespace venturi
