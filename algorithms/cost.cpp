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

// A ring keeps its links busy only while a chunk of every flow fits in the engine's window.
constexpr std::uint64_t most_ring_flows = 64;
constexpr std::uint64_t most_tree_flows = 1024;
// A slice's owner holds a chunk from every node at once.
constexpr std::uint64_t most_nodes_reducing_directly = 8;

struct Load {
  Collective collective;
  std::uint64_t nodes;
  std::uint64_t ranks;
  std::uint64_t bytes;
  Network network;
  /// Of a reduction with idle ranks.
  std::span<const Part> parts;
  std::uint64_t widest_node = 1;
  bool bounded = false;

  /// Neighbours on a node pass chunks through slots.
  [[nodiscard]] bool shares_nodes() const { return ranks > nodes; }
  [[nodiscard]] bool may_merge() const {
    return nodes > 1 && shares_nodes() && can_merge(widest_node, divide_up(bytes, ranks));
  }
};

Algorithm counterpart(Algorithm algorithm) {
  using enum Algorithm;
  if (algorithm == chain || algorithm == ring) return algorithm == chain ? ring : chain;
  if (algorithm == tree || algorithm == doubling) return algorithm == tree ? doubling : tree;
  return automatic;
}

/// In the bytes that a link carries meanwhile. Integers, so that all ranks reach the same choice.
struct Time {
  /// For which the busiest link is occupied, and for which the pipeline fills.
  std::uint64_t busy = 0;
  std::uint64_t fill = 0;
};

Time estimate_part(const Load& load, Algorithm algorithm, std::uint64_t chunk) {
  const std::uint64_t rounds = std::bit_width(load.nodes - 1);
  const std::uint64_t overhead = load.network.overhead;
  const bool all_reduce = load.collective == Collective::allreduce;
  const std::uint64_t passes = all_reduce ? 2 : 1;
  const auto link_time = [&](std::uint64_t bytes, std::uint64_t message) {
    return bytes + divide_up(bytes, std::max<std::uint64_t>(message, 1)) * overhead;
  };
  const auto hop = [&](std::uint64_t message, std::uint64_t children) {
    return load.network.latency + children * (overhead + message);
  };

  if (has_one_vector(load.collective) && (!all_reduce || algorithm == Algorithm::tree)) {
    const bool trees = algorithm == Algorithm::tree;
    const std::uint64_t message = std::min(chunk, load.bytes / (trees ? 2 : 1));
    const std::uint64_t fill =
        trees ? rounds * hop(message, 2) : (load.nodes - 1) * hop(message, 1);
    return {passes * link_time(load.bytes, message), passes * fill};
  }

  const std::uint64_t moved = fraction(load.bytes, load.nodes - 1, load.nodes);
  if (algorithm == Algorithm::doubling && !is_reduction(load.collective)) {
    // Encoding again in every round, and waiting for its end, cost about a quarter.
    return {link_time(moved, chunk) * 5 / 4, (rounds + 1) * hop(std::min(chunk, moved) / 2, 1)};
  }

  if (algorithm == Algorithm::merged) {
    const std::uint64_t message = std::min(
        {chunk, load.bytes / load.nodes, load.network.sockets ? load.network.eager_bytes : chunk});
    // Nothing overlaps the handing round within a node, which is about twice as fast as a link.
    return {link_time(moved, message) + 2 * message + load.bytes / 2, load.network.latency};
  }

  const std::uint64_t flows = all_reduce ? load.nodes : load.ranks;
  const std::uint64_t message = std::min(chunk, load.bytes / flows);
  // Nothing overlaps the encoding of the first chunk and the decoding of the last.
  const std::uint64_t busy = passes * link_time(moved, message) + 2 * message;
  if (algorithm == Algorithm::ring) {
    return {busy * divide_up(flows, most_ring_flows),
            passes * (load.nodes - 1) * load.network.latency};
  }
  if (algorithm == Algorithm::direct && is_reduction(load.collective)) {
    // Single contributions shrink further than their sums, but they queue at their owner.
    const std::uint64_t shrunk = load.bounded && load.nodes > 2 ? busy * 15 / 16 : busy;
    return {shrunk * divide_up(flows, most_ring_flows),
            (load.nodes - 1) *
                (passes * load.network.latency + std::min(message, load.network.eager_bytes))};
  }
  if (algorithm == Algorithm::direct || algorithm == Algorithm::bipartite) return {busy};
  // Every rank runs a step for each flow.
  if (flows > most_tree_flows) return {busy * 4};
  // Binomial trees load the links evenly only over time.
  return {busy * 9 / 8, passes * rounds * hop(message, 1)};
}

/// Each part has flows and messages of its own, but their pipelines fill at the same time.
std::uint64_t estimate(const Load& load, Algorithm algorithm, std::uint64_t chunk) {
  Time all = load.parts.empty() ? estimate_part(load, algorithm, chunk) : Time{};
  for (const Part& part : load.parts) {
    const auto among = [&](std::uint64_t nodes) {
      Load own = load;
      own.nodes = nodes;
      own.bytes = part.range.bytes;
      return nodes == 1 ? Time{} : estimate_part(own, algorithm, chunk);
    };
    Time time = among(part.contributors.nodes());
    if (load.collective == Collective::allreduce) {
      // One of its two passes reaches every node.
      const Time spread = among(load.nodes);
      time = {(time.busy + spread.busy) / 2, (time.fill + spread.fill) / 2};
    }
    all = {all.busy + time.busy, std::max(all.fill, time.fill)};
  }
  return all.busy + all.fill;
}

/// Fits the chunk size that the model found best to each kind of data.
Choice with_chunks(const Load& load, Algorithm algorithm, std::uint64_t chunk) {
  Choice choice{algorithm, chunk, 2 * chunk, chunk};
  if (load.shares_nodes())
    choice.bounded_chunk_bytes = std::min(2 * chunk, SharedSlots::slot_bytes);
  if (!load.network.sockets) return choice;

  // Most frames should fit in an eager message. Where several nodes send to one at once, smaller
  // ones also share its link more evenly.
  const bool converges =
      (is_direct(load.collective) || algorithm == Algorithm::direct) && load.nodes > 2;
  choice.bounded_chunk_bytes = std::min(
      choice.bounded_chunk_bytes, std::bit_ceil(load.network.eager_bytes) * (converges ? 1 : 2));
  // Where chunks may not shrink, filling a long pipeline with large ones costs a slow link more
  // than their number costs a fast one.
  const bool rooted_pipeline = is_rooted(load.collective) && has_one_vector(load.collective);
  if (load.nodes > 2 && (rooted_pipeline || algorithm == Algorithm::bipartite)) {
    choice.chunk_bytes = choice.raw_chunk_bytes =
        std::min(chunk, load.network.slow_rendezvous
                            ? load.network.eager_bytes
                            : largest_chunk / (algorithm == Algorithm::chain ? 2 : 4));
  }
  if (algorithm == Algorithm::merged) {
    choice.chunk_bytes = choice.raw_chunk_bytes = std::min(chunk, load.network.eager_bytes);
  }
  if (!load.shares_nodes() && is_routed_by_edge(load.collective) && load.network.slow_rendezvous) {
    choice.chunk_bytes = std::min(choice.chunk_bytes, load.network.eager_bytes);
  }
  // Here every link is busy from the start, so only a codec gains from small chunks. The two ends
  // of an edge must cut it alike, although each sender chooses its own codec.
  if (!load.shares_nodes() && !is_routed_by_edge(load.collective) &&
      (load.nodes == 2 || algorithm == Algorithm::ring || algorithm == Algorithm::direct)) {
    choice.raw_chunk_bytes = largest_engine_chunk;
    // These gain only on slow links, where a rendezvous costs more than many messages do. Full-
    // precision data hardly shrinks, so that holds for its frames too.
    if (load.collective == Collective::alltoall || (converges && is_reduction(load.collective)) ||
        (algorithm == Algorithm::ring && load.network.slow_rendezvous)) {
      choice.raw_chunk_bytes = load.network.eager_bytes;
      choice.chunk_bytes = std::min(choice.chunk_bytes, load.network.eager_bytes);
    }
  }
  return choice;
}

struct Best {
  Choice choice;
  std::uint64_t time = std::numeric_limits<std::uint64_t>::max();
};

Best find_best(Load load, bool inter, Algorithm wanted) {
  std::vector<Algorithm> allowed = candidates(load.collective, inter);
  if (!load.may_merge()) std::erase(allowed, Algorithm::merged);
  if (is_reduction(load.collective) && load.nodes > most_nodes_reducing_directly) {
    std::erase(allowed, Algorithm::direct);
  }
  for (const Algorithm named : {wanted, counterpart(wanted)}) {
    if (std::find(allowed.begin(), allowed.end(), named) != allowed.end()) {
      allowed = {named};
      break;
    }
  }

  // Both ends of an edge must cut it alike, whatever else they exchange.
  if (is_routed_by_edge(load.collective)) load.bytes = ample_block * load.ranks;
  load.nodes = std::max<std::uint64_t>(load.nodes, 2);
  load.ranks = std::max(load.ranks, load.nodes);
  const std::uint64_t largest = load.shares_nodes() ? SharedSlots::slot_bytes : largest_chunk;
  Best best;
  for (const Algorithm algorithm : allowed) {
    for (std::uint64_t chunk = largest; chunk >= smallest_chunk; chunk /= 2) {
      const std::uint64_t time = estimate(load, algorithm, chunk);
      if (time < best.time) best = {with_chunks(load, algorithm, chunk), time};
    }
  }
  return best;
}

Load load_of(const Shape& shape, std::uint64_t bytes, std::span<const Part> parts) {
  const Group& other = shape.remote != nullptr ? *shape.remote : *shape.group;
  int nodes = std::max(shape.group->nodes(), other.nodes());
  int ranks = std::max(shape.group->size(), other.size());
  if (shape.collective == Collective::reduce && !parts.empty()) {
    nodes = 2;
    int neighbours = 0;
    for (const Part& part : parts) {
      nodes = std::max(nodes, part.contributors.nodes());
      neighbours = std::max(neighbours, part.contributors.size() - part.contributors.nodes());
    }
    ranks = nodes + neighbours;
  }
  return {shape.collective,
          std::uint64_t(nodes),
          std::uint64_t(ranks),
          bytes,
          shape.network,
          parts,
          std::uint64_t(shape.group->widest_node()),
          shape.bounded};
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
      return {ring, tree, doubling};
    case Schedule::allreduce:
      return {ring, tree, doubling, direct};
    case Schedule::reduce_scatter:
      return {ring, doubling, direct};
    case Schedule::direct:
      break;
  }
  if (collective == Collective::alltoall) return {direct, merged};
  return {direct};
}

std::uint64_t Choice::chunk_for(std::uint64_t wanted, ChunkContent content) const {
  if (wanted != 0) {
    return std::clamp(wanted / cut_alignment * cut_alignment, cut_alignment, largest_engine_chunk);
  }
  if (content == ChunkContent::bounded) return bounded_chunk_bytes;
  return content == ChunkContent::raw ? raw_chunk_bytes : chunk_bytes;
}

Choice choose(Collective collective, bool inter, int nodes, std::uint64_t bytes, Algorithm wanted,
              int ranks, const Network& network, bool bounded) {
  const Load load{collective,
                  std::uint64_t(nodes),
                  std::uint64_t(ranks),
                  bytes,
                  network,
                  {},
                  divide_up(std::max(ranks, 1), std::max(nodes, 1)),
                  bounded};
  return find_best(load, inter, wanted).choice;
}

Choice choose(const Shape& shape, std::uint64_t bytes, Algorithm wanted) {
  return find_best(load_of(shape, bytes, shape.parts), shape.remote != nullptr, wanted).choice;
}

bool skipping_pays(const Shape& shape, Algorithm wanted) {
  const auto time_with = [&](std::span<const Part> parts) {
    return find_best(load_of(shape, shape.bytes, parts), false, wanted).time;
  };
  return shape.parts.size() == 1 || time_with(shape.parts) <= time_with({});
}

}  // namespace venturi
