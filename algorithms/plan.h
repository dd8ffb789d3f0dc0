// What a schedule is given, and what it gives one rank to do.
//
// A schedule is made of flows: each moves one range of bytes along a tree of ranks, and a Step is
// one rank's part in one flow. Every rank lists its steps in the same order of flows, and the
// engine takes up chunks by (chunk, flow). The earliest unfinished chunk is therefore under way on
// all of its ranks at once, which is why no window size and no unbuffered send can deadlock.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "algorithms/block_sizes.h"
#include "algorithms/blocks.h"
#include "algorithms/group.h"
#include "algorithms/names.h"
#include "algorithms/network.h"
#include "algorithms/phase.h"

namespace venturi {

/// A range of a reduced vector, and the ranks that hold something other than the identity in it.
struct Part {
  ByteRange range;
  Group contributors;
  Idle others = Idle::none;
};

/// A block that goes straight to a peer, or comes from one.
struct Edge {
  int peer = 0;
  /// In the stream that this rank sends, or receives.
  ByteRange range;
};

/// The facts of a call that its schedule depends on. All ranks that exchange data know them alike.
struct Shape {
  Collective collective = Collective::bcast;
  Algorithm algorithm = Algorithm::chain;
  std::uint64_t chunk_bytes = 0;
  Network network;
  /// For Bcast and Reduce on an inter-communicator, the root and the other group.
  const Group* group = nullptr;
  /// The other group, for `bipartite`.
  const Group* remote = nullptr;

  /// Of the vector in Bcast, Reduce and Allreduce, and of a block in Scatter, Gather and Alltoall.
  std::uint64_t bytes = 0;
  /// Allgather(v): the group's blocks, by position. Reduce_scatter: by rank.
  Blocks blocks;
  /// `bipartite`: the other group's blocks, by position.
  Blocks remote_blocks;
  /// Where edges are routed one by one, this rank's own. The n-th send from one rank to another, or
  /// to itself, meets the n-th receive from that rank there.
  std::vector<Edge> sends;
  std::vector<Edge> receives;
  /// A merged Alltoallv or Alltoallw has these in place of edges, and `bytes` is its largest block.
  std::shared_ptr<const BlockSizes> sizes;
  /// Reduce and Allreduce. Empty if everyone contributes everywhere.
  std::vector<Part> parts;

  int root = 0;
  bool root_contributes = true;
  bool round_root = false;
  /// The call's rule has a bound, if only for other types. The order of a sum depends on it.
  bool bounded = false;
  /// This rank's own block is where it belongs already. Unlike the rest, a local fact.
  bool in_place = false;
};

struct Plan {
  [[nodiscard]] std::size_t phase_count() const { return phases.size() + later_phases; }
  /// Valid while the plan is.
  [[nodiscard]] std::shared_ptr<const Phase> phase(std::size_t index) const;

  Algorithm algorithm = Algorithm::native;
  std::uint64_t chunk_bytes = 0;
  /// A rank starts a phase when it has finished its own part of the one before.
  std::vector<Phase> phases;
  /// Where the phases grow with the job, this many more are computed when they are due.
  std::size_t later_phases = 0;
  std::function<Phase(std::size_t index)> phase_at;
  /// Some steps have pieces in the staging area.
  bool stages = false;
  /// Flows advance in proportion to their lengths, not chunk for chunk.
  bool paced = false;
  /// Chunks of each flow that must be in flight to keep the links busy.
  int chunks_in_flight = 4;
  /// The ranks that encode this rank's data, or the rank whose data this one encodes. They must
  /// learn what that data is made of, since their own datatypes may not tell.
  std::vector<int> encoders;
  std::optional<int> encodes_for;
};

/// The most that a rank of a `merged` Alltoall stages for one node, however uneven the nodes are.
constexpr std::uint64_t staged_for_node(std::uint64_t widest_node, std::uint64_t block_bytes) {
  return 2 * widest_node * block_bytes;
}

constexpr bool can_merge(std::uint64_t widest_node, std::uint64_t block_bytes) {
  return block_bytes <= staging_bytes / staged_for_node(widest_node, 1);
}

/// One rank's steps. Without a list of counts their time and memory do not grow with the ranks.
/// The plan needs nothing of the shape afterwards.
Plan make_plan(const Shape& shape, int rank);

}  // namespace venturi
