// What a schedule is given, and what it gives one rank to do.
//
// A schedule is made of flows: each moves one range of bytes along a tree of ranks, and a Step is
// one rank's part in one flow. Every rank lists its steps in the same order of flows, and the
// engine takes up chunks by (chunk, flow). The earliest unfinished chunk is therefore under way on
// all of its ranks at once, which is why no window size and no unbuffered send can deadlock.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "algorithms/blocks.h"
#include "algorithms/group.h"
#include "algorithms/names.h"

namespace venturi {

/// What the ranks left out of a reduction hold. Where they differ, the later member stands for all.
enum class Idle : std::uint8_t { none, identity, finite_extreme };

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
  /// For Bcast and Reduce on an inter-communicator, the root and the other group.
  const Group* group = nullptr;
  /// The other group, for `bipartite`.
  const Group* remote = nullptr;

  /// Of the vector in Bcast, Reduce and Allreduce.
  std::uint64_t bytes = 0;
  /// Allgather(v): the group's blocks, by position. Reduce_scatter: by rank.
  Blocks blocks;
  /// `bipartite`: the other group's blocks, by position.
  Blocks remote_blocks;
  /// `direct`: this rank's own edges. The n-th send from one rank to another, or to itself, meets
  /// the n-th receive from that rank there.
  std::vector<Edge> sends;
  std::vector<Edge> receives;
  /// Reduce and Allreduce. Empty if everyone contributes everywhere.
  std::vector<Part> parts;

  int root = 0;
  bool root_contributes = true;
  bool round_root = false;
  /// This rank's own block is where it belongs already. Unlike the rest, a local fact.
  bool in_place = false;
};

enum class Coding : std::uint8_t {
  /// Frames pass on untouched, and plain values stay plain.
  none,
  /// The one encoding that may lose what the bound allows.
  first,
  /// Values that were rounded before: nothing more may be lost.
  again,
};

/// Takes its values from all its sources, reduced if there are several, and gives them to all its
/// targets. Near ranks are on this node and exchange plain values; far ranks exchange frames. The
/// output and the near targets get exactly what the far targets will decode.
struct Step {
  std::uint64_t bytes = 0;
  /// Offset in the stream that this rank sends or, with `rereads_output`, that it receives.
  std::optional<std::uint64_t> input;
  bool rereads_output = false;
  std::vector<int> from_near;
  /// For a node's leader in a reduction, how many ranks' values are in each of `from_near`.
  std::vector<int> near_contributors;
  std::vector<int> from_far;
  /// Also reduce, once, what the ranks that were left out hold.
  Idle idle = Idle::none;

  Coding coding = Coding::none;
  /// How many encodings share the bound of a sum.
  int encodings = 1;

  /// Offset in the stream that this rank receives.
  std::optional<std::uint64_t> output;
  std::vector<int> to_near;
  std::vector<int> to_far;

  [[nodiscard]] std::size_t arrivals() const { return from_near.size() + from_far.size(); }
  [[nodiscard]] bool relays_frame() const {
    return from_far.size() == 1 && from_near.empty() && !input && coding == Coding::none;
  }
};

using Phase = std::vector<Step>;

struct Plan {
  std::uint64_t chunk_bytes = 0;
  /// A rank starts a phase when it has finished its own part of the one before.
  std::vector<Phase> phases;
  /// Flows advance in proportion to their lengths, not chunk for chunk.
  bool paced = false;
  /// Chunks of each flow that must be in flight to keep the links busy.
  int chunks_in_flight = 4;
  /// The ranks that encode this rank's data, or the rank whose data this one encodes. They must
  /// learn what that data is made of, since their own datatypes may not tell.
  std::vector<int> encoders;
  std::optional<int> encodes_for;
};

/// One rank's steps, in time and memory that grow no faster than the rank count.
Plan make_plan(const Shape& shape, int rank);

}  // namespace venturi
