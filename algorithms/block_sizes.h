// The sizes of an Alltoallv's or Alltoallw's blocks, as far as one rank needs them for merging.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "algorithms/blocks.h"
#include "algorithms/group.h"

namespace venturi {

class Transport;

/// Of all ranks' blocks.
struct SizeSummary {
  /// For a call whose blocks all have this size.
  static constexpr SizeSummary of_equal(std::uint64_t bytes) { return {bytes, bytes, bytes}; }

  /// Of the blocks that leave their node. Only the mean counts the empty ones.
  std::uint64_t smallest = UINT64_MAX;
  std::uint64_t mean = 0;
  /// Of any block.
  std::uint64_t largest = 0;

  friend bool operator==(const SizeSummary&, const SizeSummary&) = default;
};

struct BlockSizes {
  /// What a block has beyond its room goes to this offset of the output, which must drop it.
  static constexpr std::uint64_t overflow = std::uint64_t{1} << 62;

  [[nodiscard]] bool overflows() const;

  /// By rank, in this rank's input and in its output.
  Blocks sent;
  Blocks rooms;
  /// By rank: what it really sends to this one.
  std::vector<std::uint64_t> received;
  /// By each rank whose counterpart this one is: its blocks for the ranks of our node.
  std::map<int, Blocks> relayed;
  /// The same on all ranks.
  SizeSummary all;
};

/// Collective. The sizes take the way that merged blocks do, so a rank sends one message to each
/// node and one to each of its neighbours.
BlockSizes exchange_sizes(const Group& group, int rank, Blocks sent, Blocks rooms,
                          Transport& transport);

}  // namespace venturi
