// Allreduce: each slice is reduced to one rank, encoded there once and spread from there, so that
// all ranks hold the same bits. `ring` and `doubling` give every node a slice, on a chain or a
// binomial tree; `tree` has two slices on two trees. Only contributors take part in the reducing
// half.
//
// Cost for m bytes: 2 m (N - 1) / N with 2 (N - 1) or 2 log N latencies; 2 m with 2 log N for
// `tree`. Restrictions: commutative ops.

#include <bit>

#include "algorithms/schedules/flow.h"
#include "algorithms/schedules/schedules.h"

namespace venturi {
namespace {

std::vector<Flow> slices(const Shape& shape, const Group& contributors, ByteRange range) {
  if (shape.algorithm == Algorithm::tree) {
    return rooted_flows(shape, contributors, contributors.ranks().front(), range);
  }
  const int nodes = contributors.nodes();
  const int count = nodes * lane_count(shape, range.bytes / nodes);
  std::vector<Flow> flows;
  flows.reserve(count);
  for (int i = 0; i < count; ++i) {
    flows.push_back({.group = &contributors,
                     .range = range.slice(i, count),
                     .route = rotating_route(shape.algorithm),
                     .node = i % nodes,
                     .lane = i / nodes + i % nodes});
  }
  return flows;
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
    for (const Flow& up : slices(shape, contributors, range)) {
      Step down = spread(Flow::at(*shape.group, up.head(), up.range, up.route), rank);
      if (contributors.contains(rank)) {
        Step step = collect(up, rank);
        step.encodings = contributors.nodes();
        if (rank == up.head()) {
          step.idle = others;
          step.coding = Coding::first;
          step.output = down.output;
          step.to_near = std::move(down.to_near);
          step.to_far = std::move(down.to_far);
          steps.push_back(std::move(step));
          continue;
        }
        steps.push_back(std::move(step));
      }
      steps.push_back(std::move(down));
    }
  });
  return plan;
}

}  // namespace venturi
