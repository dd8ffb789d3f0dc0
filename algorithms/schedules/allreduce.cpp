// Allreduce: each slice is reduced to one rank, encoded there once and spread from there, so that
// all ranks hold the same bits. `direct`, `ring` and `doubling` give every node a slice, on a star,
// a chain or a binomial tree; `tree` has two slices on two trees. Only contributors take part in
// the reducing half.
//
// Cost for m bytes: 2 m (N - 1) / N with 2, 2 (N - 1) or 2 log N latencies; 2 m with 2 log N for
// `tree`. Restrictions: commutative ops.

#include <algorithm>
#include <bit>

#include "algorithms/schedules/flow.h"
#include "algorithms/schedules/schedules.h"

namespace venturi {
namespace {

/// Flows that are rooted at each node in turn.
class RotatingFlows {
 public:
  RotatingFlows(const Shape& shape, Group group, ByteRange range)
      : group_(std::move(group)),
        range_(range),
        route_(rotating_tree(shape.algorithm)),
        count_(group_.nodes() * lane_count(shape, range.bytes / group_.nodes())) {}

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] Flow operator[](int i) const {
    const int nodes = group_.nodes();
    return {&group_, range_.slice(i, count_), route_, i % nodes, i / nodes + i % nodes};
  }

 private:
  Group group_;
  ByteRange range_;
  TreeShape route_;
  int count_;
};

/// The reducing half of a flow. At its head it is the spreading half too.
Step step_up(const Flow& up, const Flow& down, Idle others, int rank) {
  if (!up.group->contains(rank)) return {};
  Step step = collect(up, rank);
  // The result crosses as many links as all partial results together, so it gets half the bound.
  step.bound_shares = std::max(2 * (up.group->nodes() - 1), 1);
  if (rank != up.head()) return step;
  Step onward = spread(down, rank);
  step.idle = others;
  step.coding = Coding::first;
  step.output = onward.output;
  step.to_near = std::move(onward.to_near);
  step.to_far = std::move(onward.to_far);
  return step;
}

template <class Flows>
void append_flows(Phase& steps, const Flows& flows, const Group& all, Idle others, int rank) {
  steps.append(2 * std::size_t(flows.count()), [=](std::size_t i) {
    const Flow up = flows[static_cast<int>(i / 2)];
    const Flow down = Flow::at(all, up.head(), up.range, up.route);
    if (i % 2 == 0) return step_up(up, down, others, rank);
    return rank == up.head() ? Step{} : spread(down, rank);
  });
}

}  // namespace

Plan plan_allreduce(const Shape& shape, int rank) {
  Plan plan;
  if (shape.algorithm == Algorithm::tree) {
    // A chunk holds its place in the window until it has been up the tree and down again.
    plan.chunks_in_flight += 2 * std::bit_width(static_cast<unsigned>(shape.group->nodes()));
  }
  Phase& steps = plan.phases.emplace_back();
  for_each_part(shape, [&](ByteRange range, const Group& contributors, Idle others) {
    if (shape.algorithm == Algorithm::tree) {
      append_flows(steps, RootedFlows(shape, contributors, contributors.leader(0, 0), range),
                   *shape.group, others, rank);
    } else {
      append_flows(steps, RotatingFlows(shape, contributors, range), *shape.group, others, rank);
    }
  });
  return plan;
}

}  // namespace venturi
