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
    for (const Flow& flow : rooted_flows(shape, contributors, shape.root, range)) {
      const int finisher = flow.head();
      Step step = collect(flow, rank);
      if (rank == shape.root && !shape.root_contributes) step.input.reset();
      if (rank == finisher) {
        step.idle = others;
        if (rank == shape.root) {
          step.output = flow.range.offset;
        } else {
          step.to_near = {shape.root};
        }
      }
      steps.push_back(std::move(step));
      if (rank == shape.root && rank != finisher) {
        steps.push_back(
            {.bytes = flow.range.bytes, .from_near = {finisher}, .output = flow.range.offset});
      }
    }
  });
  return plan;
}

}  // namespace venturi
