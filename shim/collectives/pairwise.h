// The collectives in which each block goes along an edge of its own, from one rank to one other.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "algorithms/plan.h"
#include "shim/collectives/invocation.h"

namespace venturi {

/// Those of a call's edges that we carry. Native MPI carries the rest.
struct Edges {
  struct OneWay {
    void add(const Edge& edge, int block) {
      edges.push_back(edge);
      blocks.push_back(block);
    }
    /// `peers` is sorted.
    void remove(std::span<const int> peers);

    std::vector<Edge> edges;
    /// The index of each one's block.
    std::vector<int> blocks;
  };

  [[nodiscard]] bool empty() const { return sent.edges.empty() && received.edges.empty(); }

  OneWay sent;
  OneWay received;
};

/// Whether it matters which of several edges between two neighbours carries which block.
constexpr bool needs_pairing(Collective c) {
  return is_neighbourhood(c) && traits(c).sends != BlockCount::one;
}

/// For each block that this rank receives, the index of its sender's. MPIs differ in that, also
/// from the standard, so this asks: it is a small native call of the same kind, on all ranks.
std::vector<int> find_pairing(const Invocation& call);
/// That call, which leaves the indices in its receive buffer.
OwnedArguments pairing_probe(const Invocation& call);

/// Whether a receive count may be larger than the message. The standard forbids that, but it works
/// natively and programs rely on it. All ranks give the same answer.
bool may_have_room(const Invocation& call);

/// Empty ones too, but not the rank's own block. Those from one peer are in the order in which it
/// sends them. `pairing` is empty unless it is needed.
Edges all_edges(const Invocation& call, std::span<const int> pairing);

using EdgeFilter = std::function<bool(int peer, std::uint64_t bytes)>;

/// Adds the block that stays on this rank, if it fills its room and `takes` holds for it.
void add_own_block(const Invocation& call, Edges& edges, const EdgeFilter& takes);

/// The edges with data for which `takes` holds, the rank's own block included.
Edges find_edges(const Invocation& call, std::span<const int> pairing, const EdgeFilter& takes);

/// The start of a received edge that a message fills. If that is too long, the engine notices.
inline Edge filled_part(Edge room, std::uint64_t sent_bytes) {
  room.range.bytes = std::min(room.range.bytes, sent_bytes);
  return room;
}

/// The native call, without our edges. Every rank makes it, so one that has none of them need not
/// know that others do.
OwnedArguments without_edges(const Invocation& call, const Edges& edges);

}  // namespace venturi
