// The two node-aware movements that schedules are built from.
//
// A flow crosses the network between one leader on each node. Flows in different lanes have
// different leaders, which is how a node's ranks share the codec work.
#pragma once

#include <vector>

#include "algorithms/plan.h"
#include "algorithms/schedules/routes.h"

namespace venturi {

struct Flow {
  const Group* group = nullptr;
  ByteRange range;
  TreeShape route = TreeShape::chain;
  /// The node at the root of the route.
  int node = 0;
  int lane = 0;

  /// The flow that is rooted at `rank`.
  static Flow at(const Group& group, int rank, ByteRange range, TreeShape route) {
    const Seat seat = group.seat(rank);
    return {&group, range, route, seat.node, seat.index};
  }

  /// The rank at the root of the route.
  [[nodiscard]] int head() const { return group->leader(node, lane); }
};

/// The step of `rank` in giving the range to the whole group. That of the head lacks its source.
Step spread(const Flow& flow, int rank);

/// The step of `rank` in reducing the group's inputs. That of the head lacks its target.
Step collect(const Flow& flow, int rank);

/// The other ranks on the node of `rank`.
std::vector<int> neighbours(const Group& group, int rank);

/// How many lanes `bytes` can keep busy.
int lane_count(const Shape& shape, std::uint64_t bytes);

/// A range, cut into flows that are rooted at the node of `root`: one for each lane and, for a
/// log-depth algorithm, tree. `root` leads the first lane.
class RootedFlows {
 public:
  RootedFlows(const Shape& shape, Group group, int root, ByteRange range);

  [[nodiscard]] int count() const { return count_; }
  /// It points into this object.
  [[nodiscard]] Flow operator[](int i) const;

 private:
  Group group_;
  int root_;
  ByteRange range_;
  int trees_;
  int count_;
};

/// The route for algorithms that have a flow from every node.
TreeShape rotating_tree(Algorithm algorithm);

/// Calls `visit(range, contributors, idle)` for each part of a reduced vector.
template <class Visit>
void for_each_part(const Shape& shape, Visit visit) {
  if (shape.parts.empty()) visit(ByteRange{0, shape.bytes}, *shape.group, Idle::none);
  for (const Part& part : shape.parts) visit(part.range, part.contributors, part.others);
}

}  // namespace venturi
