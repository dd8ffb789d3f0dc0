// Reduce, `chain` and `tree`: Bcast backwards. Each node sums its own ranks first, and adds that to
// the partial result as it passes. Only contributors and the root take part.
//
// Cost for m bytes in chunks of c: m + (N - 2) c on the chain, m + 2 c log N on the trees.
// Restrictions: commutative ops.

#include "algorithms/schedules/flow.h"
#include "algorithms/schedules/schedules.h"

namespace venturi {

Plan plan_reduce(const Shape& shape, int rank) {
  Plan plan;
  Phase& steps = plan.phases.emplace_back();
  for_each_part(shape, [&](ByteRange range, const Group& contributors, Idle others) {
    if (!contributors.contains(rank)) return;
    const RootedFlows flows(shape, contributors, shape.root, range);
    // The root may have a second step, in which a neighbour hands it the result.
    steps.append(2 * std::size_t(flows.count()),
                 [=, root = shape.root, adds = shape.root_contributes](std::size_t i) -> Step {
                   const Flow flow = flows[static_cast<int>(i / 2)];
                   const int finisher = flow.head();
                   if (i % 2 == 1) {
                     if (rank != root || rank == finisher) return {};
                     return {.bytes = flow.range.bytes,
                             .from_near = {finisher},
                             .output = flow.range.offset};
                   }
                   Step step = collect(flow, rank);
                   if (rank == root && !adds) step.input.reset();
                   if (rank != finisher) return step;
                   step.idle = others;
                   if (rank == root) {
                     step.output = flow.range.offset;
                   } else {
                     step.to_near = {root};
                   }
                   return step;
                 });
  });
  return plan;
}

}  // namespace venturi
