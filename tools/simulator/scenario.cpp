#include "tools/simulator/scenario.h"

#include <algorithm>

#include "algorithms/cost.h"

namespace venturi {

Shapes::Shapes(const Scenario& scenario) : scenario_(scenario) {
  const bool inter = scenario.first_group > 0;
  const int split = inter ? scenario.first_group : scenario.ranks();
  groups_ = {Group(std::span(scenario.nodes).first(split)),
             Group(std::span(scenario.nodes).subspan(split), split)};

  const auto blocks_of = [&](const Group& group) {
    const bool by_position = gathers_to_all(scenario.collective);
    return Blocks(group.size(),
                  [&](int i) { return scenario.blocks.at(by_position ? group.ranks()[i] : i); });
  };
  for (int i = 0; i < (inter ? 2 : 1); ++i) {
    shapes_.at(i) = {.collective = scenario.collective,
                     .group = &groups_.at(i),
                     .remote = inter ? &groups_.at(1 - i) : nullptr,
                     .bytes = scenario.blocks.front(),
                     .blocks = blocks_of(groups_.at(i)),
                     .remote_blocks = blocks_of(groups_.at(1 - i)),
                     .root = scenario.root,
                     .round_root = scenario.round_root};
  }
  if (!scenario.idle.empty()) {
    const bool rooted = scenario.collective == Collective::reduce;
    shapes_[0].parts = split_by_contributors(groups_[0], scenario.idle, shapes_[0].bytes,
                                             rooted ? std::optional(scenario.root) : std::nullopt);
  }

  std::uint64_t largest = 0;
  for (int rank = 0; rank < scenario.ranks(); ++rank) {
    largest = std::max({largest, input_bytes(rank), output_bytes(rank)});
  }
  const Choice choice = choose(shapes_[0], largest, scenario.algorithm);
  for (Shape& shape : shapes_) {
    shape.algorithm = choice.algorithm;
    shape.chunk_bytes = choice.chunk_for(scenario.chunk_bytes, Codec::raw, {});
  }
}

Plan Shapes::plan(int rank) const {
  const Collective collective = scenario_.collective;
  if (!is_direct(collective)) return make_plan(of(rank), rank);
  Shape shape = of(rank);
  const Root root = traits(collective).root;
  const auto has_edge = [&](int from, int to) {
    return root == Root::none || (root == Root::sends ? from : to) == scenario_.root;
  };
  const auto add = [](std::vector<Edge>& edges, int peer, std::uint64_t bytes) {
    edges.push_back({peer, {edges.empty() ? 0 : edges.back().range.end(), bytes}});
  };
  for (int peer = 0; peer < scenario_.ranks(); ++peer) {
    if (has_edge(rank, peer)) add(shape.sends, peer, scenario_.blocks[peer]);
    if (has_edge(peer, rank)) add(shape.receives, peer, scenario_.blocks[rank]);
  }
  return make_plan(shape, rank);
}

std::uint64_t Shapes::input_bytes(int rank) const {
  const Shape& shape = of(rank);
  switch (shape.collective) {
    case Collective::bcast:
      return rank == shape.root ? shape.bytes : 0;
    case Collective::scatter:
      return rank == shape.root ? shape.bytes * scenario_.ranks() : 0;
    case Collective::reduce:
    case Collective::allreduce:
    case Collective::gather:
      return shape.bytes;
    case Collective::allgather:
    case Collective::allgatherv:
      return scenario_.blocks[rank];
    default:
      return shape.blocks.total();
  }
}

std::uint64_t Shapes::output_bytes(int rank) const {
  const Shape& shape = of(rank);
  switch (shape.collective) {
    case Collective::bcast:
      return rank != shape.root || shape.round_root ? shape.bytes : 0;
    case Collective::reduce:
      return rank == shape.root ? shape.bytes : 0;
    case Collective::gather:
      return rank == shape.root ? shape.bytes * scenario_.ranks() : 0;
    case Collective::allreduce:
    case Collective::scatter:
      return shape.bytes;
    case Collective::allgather:
    case Collective::allgatherv:
      return (shape.remote != nullptr ? shape.remote_blocks : shape.blocks).total();
    case Collective::reduce_scatter:
    case Collective::reduce_scatter_block:
      return scenario_.blocks[rank];
    default:
      return scenario_.blocks[rank] * scenario_.ranks();
  }
}

}  // namespace venturi
