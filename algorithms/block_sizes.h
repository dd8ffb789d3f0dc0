// The sizes of an Alltoallv's or Alltoallw's blocks, as far as one rank needs them for merging.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "algorithms/blocks.h"

namespace venturi {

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

/// By rank, in this rank's input and in its output.
struct OwnBlocks {
  Blocks sent;
  Blocks rooms;
};

/// engine/size_exchange.h finds them.
struct BlockSizes : OwnBlocks {
  /// What a block has beyond its room goes to this offset of the output, which must drop it.
  static constexpr std::uint64_t overflow = std::uint64_t{1} << 62;

  [[nodiscard]] bool overflows() const {
    for (int rank = 0; rank < rooms.count(); ++rank) {
      if (received[rank] > rooms[rank].bytes) return true;
    }
    return false;
  }

  /// By rank: what it really sends to this one.
  std::vector<std::uint64_t> received;
  /// By node: this rank's blocks for it have gone with their sizes.
  std::vector<bool> attached_for;
  /// By each rank whose counterpart this one is: its blocks for the ranks of our node.
  std::map<int, Blocks> relayed;
  /// By each of those whose blocks have come with their sizes: their place in the staging area.
  std::map<int, std::uint64_t> attached_at;
  /// The same on all ranks.
  SizeSummary all;
};

}  // namespace venturi
