// A stream of equal blocks in rank order, seen node by node as Allgather's schedules see it.
#pragma once

#include <algorithm>

#include "algorithms/engine/transport.h"
#include "algorithms/group.h"

namespace venturi {

class BlocksByNode final : public Stream {
 public:
  /// The first block of `by_rank` is that of `first_rank`.
  BlocksByNode(const Stream& by_rank, std::uint64_t block_bytes, const Group& group, int first_rank)
      : by_rank_(by_rank),
        block_bytes_(block_bytes),
        ranks_(group.ranks()),
        first_rank_(first_rank) {}

  [[nodiscard]] std::byte* direct(std::uint64_t offset, std::size_t bytes) const override {
    return in_a_row(offset, bytes) == bytes ? by_rank_.direct(place_of(offset), bytes) : nullptr;
  }

  void read(std::uint64_t offset, Bytes into) const override {
    for_each_run(offset, into,
                 [this](std::uint64_t place, Bytes run) { by_rank_.read(place, run); });
  }

  void write(std::uint64_t offset, ConstBytes from) const override {
    for_each_run(offset, from,
                 [this](std::uint64_t place, ConstBytes run) { by_rank_.write(place, run); });
  }

 private:
  [[nodiscard]] std::uint64_t place_of(std::uint64_t offset) const {
    return (ranks_[offset / block_bytes_] - first_rank_) * block_bytes_ + offset % block_bytes_;
  }

  /// How many of these bytes follow each other in rank order too.
  [[nodiscard]] std::size_t in_a_row(std::uint64_t offset, std::size_t bytes) const {
    std::size_t next = offset / block_bytes_ + 1;
    while (next * block_bytes_ < offset + bytes && ranks_[next] == ranks_[next - 1] + 1) ++next;
    return std::min<std::uint64_t>(bytes, next * block_bytes_ - offset);
  }

  void for_each_run(std::uint64_t offset, auto data, auto visit) const {
    while (!data.empty()) {
      const std::size_t bytes = in_a_row(offset, data.size());
      visit(place_of(offset), data.first(bytes));
      data = data.subspan(bytes);
      offset += bytes;
    }
  }

  const Stream& by_rank_;
  std::uint64_t block_bytes_;
  std::span<const int> ranks_;
  int first_rank_;
};

}  // namespace venturi
