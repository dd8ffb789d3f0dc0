#include "algorithms/schedules/flow.h"

#include <algorithm>
#include <utility>

namespace venturi {
namespace {

// More would only lengthen plans: this many codecs outrun any link.
constexpr int max_lanes = 32;

/// A route's links around `index`, when its places are turned so that `root` is place 0.
template <class RankAt>
Links turned_links(TreeShape route, int index, int root, int places, RankAt rank_at) {
  Links around = links(route, (index - root + places) % places, places);
  if (around.parent) around.parent = rank_at((*around.parent + root) % places);
  for (int& child : around.children) child = rank_at((child + root) % places);
  return around;
}

Links between_nodes(const Flow& flow, int node) {
  return turned_links(flow.route, node, flow.node, flow.group->nodes(),
                      [&](int n) { return flow.group->leader(n, flow.lane); });
}

}  // namespace

std::vector<int> neighbours(const Group& group, int rank) {
  const auto node = group.node(group.seat(rank).node);
  std::vector<int> others;
  std::remove_copy(node.begin(), node.end(), std::back_inserter(others), rank);
  return others;
}

Step spread(const Flow& flow, int rank) {
  Step step{.bytes = flow.range.bytes, .output = flow.range.offset};
  const int node = flow.group->seat(rank).node;
  const int leader = flow.group->leader(node, flow.lane);
  if (rank != leader) {
    step.from_near = {leader};
    return step;
  }
  Links far = between_nodes(flow, node);
  if (far.parent) step.from_far = {*far.parent};
  step.to_far = std::move(far.children);
  step.to_near = neighbours(*flow.group, rank);
  return step;
}

Step collect(const Flow& flow, int rank) {
  Step step{.bytes = flow.range.bytes, .input = flow.range.offset};
  const Seat seat = flow.group->seat(rank);
  const auto node = flow.group->node(seat.node);
  const int width = static_cast<int>(node.size());
  Links near = turned_links(TreeShape::binomial, seat.index, flow.lane % width, width,
                            [&](int index) { return node[index]; });
  step.from_near = std::move(near.children);
  step.partials_from_near = true;
  if (near.parent) {
    step.to_near = {*near.parent};
    step.partial_to_near = true;
    return step;
  }
  Links far = between_nodes(flow, seat.node);
  step.from_far = std::move(far.children);
  if (far.parent) {
    step.to_far = {*far.parent};
    step.coding = Coding::first;
    step.bound_shares = flow.group->nodes() - 1;
  }
  return step;
}

int lane_count(const Shape& shape, std::uint64_t bytes) {
  const int most = std::min(shape.group->widest_node(), max_lanes);
  return static_cast<int>(std::clamp<std::uint64_t>(bytes / shape.chunk_bytes, 1, most));
}

RootedFlows::RootedFlows(const Shape& shape, Group group, int root, ByteRange range)
    : group_(std::move(group)),
      root_(root),
      range_(range),
      trees_(shape.algorithm == Algorithm::tree ? 2 : 1),
      count_(trees_ * lane_count(shape, range.bytes / trees_)) {}

Flow RootedFlows::operator[](int i) const {
  const TreeShape tree = i % 2 == 0 ? TreeShape::first_of_two : TreeShape::second_of_two;
  Flow flow =
      Flow::at(group_, root_, range_.slice(i, count_), trees_ == 2 ? tree : TreeShape::chain);
  flow.lane += i / trees_;
  return flow;
}

TreeShape rotating_tree(Algorithm algorithm) {
  if (algorithm == Algorithm::direct) return TreeShape::star;
  return algorithm == Algorithm::ring ? TreeShape::chain : TreeShape::binomial;
}

}  // namespace venturi
