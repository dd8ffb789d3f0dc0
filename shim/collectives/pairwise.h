// The collectives in which each block goes along an edge of its own, from one rank to one other.
#pragma once

#include <functional>
#include <vector>

#include "algorithms/plan.h"
#include "shim/collectives/invocation.h"

namespace venturi {

/// Those of a call's edges that we carry. Native MPI carries the rest.
struct Edges {
  struct OneWay {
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

/// The edges with data for whose peer and bytes `takes` holds. `pairing` is empty unless it is
/// needed.
Edges find_edges(const Invocation& call, std::span<const int> pairing,
                 const std::function<bool(int, std::uint64_t)>& takes);

/// The native call, without our edges. Every rank makes it, so one that has none of them need not
/// know that others do.
OwnedArguments without_edges(const Invocation& call, const Edges& edges);

}  // namespace venturi
