#include "tools/simulator/scenario.h"

#include <algorithm>

#include "algorithms/cost.h"

namespace venturi {
namespace {

std::uint64_t end_of(const std::vector<Edge>& edges) {
  return edges.empty() ? 0 : edges.back().range.end();
}

/// Of a rooted or a neighbourhood collective.
std::vector<Transfer> transfers_of(const Scenario& scenario) {
  const Root root = traits(scenario.collective).root;
  if (root == Root::none && scenario.topology) return *scenario.topology;
  const int ranks = scenario.ranks();
  std::vector<Transfer> transfers;
  for (int rank = 0; rank < ranks; ++rank) {
    const std::uint64_t bytes = scenario.blocks.at(rank);
    if (root == Root::sends) {
      transfers.push_back({scenario.root, rank, bytes});
    } else if (root == Root::receives) {
      transfers.push_back({rank, scenario.root, bytes});
    } else {
      transfers.push_back({rank, (rank + ranks - 1) % ranks, bytes});
      transfers.push_back({rank, (rank + 1) % ranks, bytes});
    }
  }
  return transfers;
}

}  // namespace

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
                     .network = Network::of({groups_[0].nodes() + groups_[1].nodes()}),
                     .group = &groups_.at(i),
                     .remote = inter ? &groups_.at(1 - i) : nullptr,
                     .bytes = scenario.blocks.front(),
                     .blocks = blocks_of(groups_.at(i)),
                     .remote_blocks = blocks_of(groups_.at(1 - i)),
                     .root = scenario.root,
                     .round_root = scenario.round_root};
  }
  if (!scenario.idle.empty()) {
    IdleNote note(groups_[0]);
    for (int rank = 0; rank < split; ++rank) note.add(rank, scenario.idle.at(rank));
    const std::vector<IdleSegments> bands = note.by_band();
    const bool rooted = scenario.collective == Collective::reduce;
    if (!bands.empty()) {
      shapes_[0].parts =
          split_by_contributors(groups_[0], bands, shapes_[0].bytes,
                                rooted ? std::optional(scenario.root) : std::nullopt);
    }
  }
  const Collective collective = scenario.collective;
  if (is_direct(collective) && (is_rooted(collective) || is_neighbourhood(collective)))
    list_edges();

  std::uint64_t largest = 0;
  for (int rank = 0; rank < scenario.ranks(); ++rank) {
    largest = std::max({largest, input_bytes(rank), output_bytes(rank)});
  }
  const Choice choice = choose(shapes_[0], largest, scenario.algorithm);
  for (Shape& shape : shapes_) {
    shape.algorithm = choice.algorithm;
    shape.chunk_bytes = choice.chunk_for(scenario.chunk_bytes, ChunkContent::raw);
  }
}

void Shapes::list_edges() {
  const bool same_block = traits(scenario_.collective).sends == BlockCount::one;
  edges_.resize(scenario_.ranks());
  for (const auto& [from, to, bytes] : transfers_of(scenario_)) {
    Edges& sender = edges_.at(from);
    Edges& receiver = edges_.at(to);
    const std::uint64_t offset = same_block ? 0 : end_of(sender.sends);
    sender.sends.push_back({to, {offset, bytes}});
    receiver.receives.push_back({from, {end_of(receiver.receives), bytes}});
    receiver.origins.push_back(offset);
  }
}

Shapes::Edges Shapes::edges_of(int rank) const {
  if (!edges_.empty()) return edges_[rank];
  Edges edges;
  for (int peer = 0; peer < scenario_.ranks(); ++peer) {
    edges.sends.push_back({peer, of(rank).blocks[peer]});
    edges.receives.push_back({peer, {end_of(edges.receives), scenario_.blocks[rank]}});
  }
  return edges;
}

Origin Shapes::origin(int rank, std::uint64_t offset) const {
  if (edges_.empty()) {
    const ByteRange block = of(rank).blocks[rank];
    return {static_cast<int>(offset / block.bytes), block.offset + offset % block.bytes};
  }
  const Edges& edges = edges_[rank];
  const auto edge = std::partition_point(edges.receives.begin(), edges.receives.end(),
                                         [&](const Edge& e) { return e.range.end() <= offset; });
  const std::uint64_t start = edges.origins.at(edge - edges.receives.begin());
  return {edge->peer, start + offset - edge->range.offset};
}

Plan Shapes::plan(int rank) const {
  if (!is_routed_by_edge(scenario_.collective)) return make_plan(of(rank), rank);
  Edges edges = edges_of(rank);
  return make_plan({.collective = scenario_.collective,
                    .algorithm = of(rank).algorithm,
                    .chunk_bytes = of(rank).chunk_bytes,
                    .group = of(rank).group,
                    .sends = std::move(edges.sends),
                    .receives = std::move(edges.receives),
                    .root = scenario_.root},
                   rank);
}

std::uint64_t Shapes::input_bytes(int rank) const {
  if (!edges_.empty()) return end_of(edges_[rank].sends);
  const Shape& shape = of(rank);
  const CollectiveTraits& row = traits(shape.collective);
  if (row.root == Root::sends && rank != shape.root) return 0;
  if (has_one_vector(shape.collective)) return shape.bytes;
  return row.sends == BlockCount::one ? scenario_.blocks[rank] : shape.blocks.total();
}

std::uint64_t Shapes::output_bytes(int rank) const {
  if (!edges_.empty()) return end_of(edges_[rank].receives);
  const Shape& shape = of(rank);
  const CollectiveTraits& row = traits(shape.collective);
  if (row.root == Root::receives && rank != shape.root) return 0;
  if (row.root == Root::sends && rank == shape.root && !shape.round_root) return 0;
  if (has_one_vector(shape.collective)) return shape.bytes;
  if (row.receives == BlockCount::one) return scenario_.blocks[rank];
  if (is_direct(shape.collective)) return scenario_.blocks[rank] * scenario_.ranks();
  return (shape.remote != nullptr ? shape.remote_blocks : shape.blocks).total();
}

}  // namespace venturi
