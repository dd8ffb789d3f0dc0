#include "algorithms/cost.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <vector>

#include "algorithms/blocks.h"
#include "algorithms/engine/shared_slots.h"

namespace venturi {
namespace {

constexpr std::uint64_t smallest_chunk = 8 << 10;
constexpr std::uint64_t ample_block = 4 << 20;
constexpr std::uint64_t largest_chunk = largest_engine_chunk / 2;

// Small jobs often run over TCP, where a message costs ten times as much. Their pipelines are
// short, so larger chunks cost little where it does not.
constexpr std::uint64_t most_nodes_on_sockets = 16;
constexpr std::uint64_t socket_overhead = 10 * Network::overhead;

// A message this small needs no answer from its receiver, which would queue behind that one's data.
constexpr std::uint64_t eager_chunk = 56 << 10;

// A ring keeps its links busy only while a chunk of every flow fits in the engine's window.
constexpr std::uint64_t most_ring_flows = 64;
constexpr std::uint64_t most_tree_flows = 1024;

struct Load {
  Collective collective;
  std::uint64_t nodes;
  std::uint64_t ranks;
  std::uint64_t bytes;
  Rendezvous rendezvous;
  [[nodiscard]] bool on_sockets() const { return nodes <= most_nodes_on_sockets; }
  /// Neighbours on a node pass chunks through slots.
  [[nodiscard]] bool shares_nodes() const { return ranks > nodes; }
};

Algorithm counterpart(Algorithm algorithm) {
  using enum Algorithm;
  if (algorithm == chain || algorithm == ring) return algorithm == chain ? ring : chain;
  if (algorithm == tree || algorithm == doubling) return algorithm == tree ? doubling : tree;
  return automatic;
}

/// In the bytes that a link carries meanwhile. Integers, so that all ranks reach the same choice.
std::uint64_t estimate(const Load& load, Algorithm algorithm, std::uint64_t chunk) {
  const std::uint64_t rounds = std::bit_width(load.nodes - 1);
  const std::uint64_t overhead = load.on_sockets() ? socket_overhead : Network::overhead;
  const bool all_reduce = load.collective == Collective::allreduce;
  const std::uint64_t passes = all_reduce ? 2 : 1;
  const auto link_time = [&](std::uint64_t bytes, std::uint64_t message) {
    return bytes + divide_up(bytes, std::max<std::uint64_t>(message, 1)) * overhead;
  };
  const auto hop = [&](std::uint64_t message, std::uint64_t children) {
    return Network::latency + children * (overhead + message);
  };

  if (has_one_vector(load.collective) && (!all_reduce || algorithm == Algorithm::tree)) {
    const bool trees = algorithm == Algorithm::tree;
    const std::uint64_t message = std::min(chunk, load.bytes / (trees ? 2 : 1));
    const std::uint64_t fill =
        trees ? rounds * hop(message, 2) : (load.nodes - 1) * hop(message, 1);
    return passes * (link_time(load.bytes, message) + fill);
  }

  const std::uint64_t moved = fraction(load.bytes, load.nodes - 1, load.nodes);
  if (algorithm == Algorithm::doubling && !is_reduction(load.collective)) {
    // Encoding again in every round, and waiting for its end, cost about a quarter.
    return link_time(moved, chunk) * 5 / 4 + (rounds + 1) * hop(std::min(chunk, moved) / 2, 1);
  }

  const std::uint64_t flows = all_reduce ? load.nodes : load.ranks;
  const std::uint64_t message = std::min(chunk, load.bytes / flows);
  // Nothing overlaps the encoding of the first chunk and the decoding of the last.
  const std::uint64_t busy = passes * link_time(moved, message) + 2 * message;
  if (algorithm == Algorithm::ring) {
    return busy * divide_up(flows, most_ring_flows) + passes * (load.nodes - 1) * Network::latency;
  }
  if (algorithm == Algorithm::direct || algorithm == Algorithm::bipartite) return busy;
  // Every rank plans a step for each flow.
  if (flows > most_tree_flows) return busy * 4;
  // Binomial trees load the links evenly only over time.
  return busy * 9 / 8 + passes * rounds * hop(message, 1);
}

/// Fits the chunk size that the model found best to each kind of data.
Choice with_chunks(const Load& load, Algorithm algorithm, std::uint64_t chunk) {
  Choice choice{algorithm, chunk, 2 * chunk, chunk};
  if (load.shares_nodes())
    choice.bounded_chunk_bytes = std::min(2 * chunk, SharedSlots::slot_bytes);
  if (!load.on_sockets()) return choice;

  // Where chunks may not shrink, filling a long pipeline with large ones costs a slow link more
  // than their number costs a fast one.
  const bool rooted_pipeline = is_rooted(load.collective) && has_one_vector(load.collective);
  if (load.nodes > 2 && (rooted_pipeline || algorithm == Algorithm::bipartite)) {
    choice.chunk_bytes = choice.raw_chunk_bytes =
        std::min(chunk, largest_chunk / (algorithm == Algorithm::chain ? 2 : 4));
  }
  // Here every link is busy from the start, so only a codec gains from small chunks.
  if (!load.shares_nodes() &&
      (load.nodes == 2 || algorithm == Algorithm::ring || algorithm == Algorithm::direct)) {
    // A raw Alltoall gains only on slow links, where the number of messages matters little.
    const bool eager = load.collective == Collective::alltoall ||
                       (algorithm == Algorithm::ring && load.rendezvous == Rendezvous::slow);
    // Each sender of an edge chooses its own codec.
    if (!is_routed_by_edge(load.collective)) {
      choice.raw_chunk_bytes = eager ? eager_chunk : largest_engine_chunk;
    }
  }
  return choice;
}

}  // namespace

std::vector<Algorithm> candidates(Collective collective, bool inter) {
  using enum Algorithm;
  switch (traits(collective).schedule) {
    case Schedule::bcast:
    case Schedule::reduce:
      return {chain, tree};
    case Schedule::allgather:
      if (inter) return {bipartite};
      [[fallthrough]];
    case Schedule::allreduce:
      return {ring, tree, doubling};
    case Schedule::reduce_scatter:
      return {ring, doubling};
    case Schedule::direct:
      break;
  }
  return {direct};
}

std::uint64_t Choice::chunk_for(std::uint64_t wanted, Codec codec, Bound bound) const {
  if (wanted != 0) {
    return std::clamp(wanted / cut_alignment * cut_alignment, cut_alignment, largest_engine_chunk);
  }
  if (bound.allows_loss()) return bounded_chunk_bytes;
  return codec == Codec::raw ? raw_chunk_bytes : chunk_bytes;
}

Choice choose(Collective collective, bool inter, int nodes, std::uint64_t bytes, Algorithm wanted,
              int ranks, Rendezvous rendezvous) {
  std::vector<Algorithm> allowed = candidates(collective, inter);
  for (const Algorithm named : {wanted, counterpart(wanted)}) {
    if (std::find(allowed.begin(), allowed.end(), named) != allowed.end()) {
      allowed = {named};
      break;
    }
  }

  // Both ends of an edge must cut it alike, whatever else they exchange.
  if (is_routed_by_edge(collective)) bytes = ample_block * static_cast<std::uint64_t>(ranks);
  const Load load{collective, static_cast<std::uint64_t>(std::max(nodes, 2)),
                  static_cast<std::uint64_t>(std::max({ranks, nodes, 2})), bytes, rendezvous};
  const std::uint64_t largest = load.shares_nodes() ? SharedSlots::slot_bytes : largest_chunk;
  Choice best;
  std::uint64_t least = std::numeric_limits<std::uint64_t>::max();
  for (const Algorithm algorithm : allowed) {
    for (std::uint64_t chunk = largest; chunk >= smallest_chunk; chunk /= 2) {
      const std::uint64_t time = estimate(load, algorithm, chunk);
      if (time < least) {
        least = time;
        best = with_chunks(load, algorithm, chunk);
      }
    }
  }
  return best;
}

Choice choose(const Shape& shape, std::uint64_t bytes, Algorithm wanted, Rendezvous rendezvous) {
  if (shape.collective == Collective::reduce && !shape.parts.empty()) {
    int nodes = 2;
    int neighbours = 0;
    for (const Part& part : shape.parts) {
      nodes = std::max(nodes, part.contributors.nodes());
      neighbours = std::max(neighbours, part.contributors.size() - part.contributors.nodes());
    }
    return choose(shape.collective, false, nodes, bytes, wanted, nodes + neighbours, rendezvous);
  }
  const Group& other = shape.remote != nullptr ? *shape.remote : *shape.group;
  return choose(shape.collective, shape.remote != nullptr,
                std::max(shape.group->nodes(), other.nodes()), bytes, wanted,
                std::max(shape.group->size(), other.size()), rendezvous);
}

}  // namespace venturi
