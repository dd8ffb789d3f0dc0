// Bcast, `chain` and `tree`: chunks run down a chain of nodes, or half of them down each of two
// trees. The root hands each lane's chunks to a neighbour, which encodes them.
//
// Cost for m bytes in chunks of c: m + (N - 2) c on the chain, m + 2 c log N on the trees.
// Restrictions: none.

#include "algorithms/schedules/flow.h"
#include "algorithms/schedules/schedules.h"

namespace venturi {

Plan plan_bcast(const Shape& shape, int rank) {
  Plan plan;
  Phase& steps = plan.phases.emplace_back();
  const RootedFlows flows(shape, *shape.group, shape.root, {0, shape.bytes});
  for (int i = 0; i < flows.count(); ++i) {
    const Flow flow = flows[i];
    const int encoder = flow.head();
    Step step = spread(flow, rank);
    if (rank == encoder) {
      step.coding = Coding::first;
      if (rank == shape.root) {
        step.input = flow.range.offset;
        if (!shape.round_root) step.output.reset();
      } else {
        step.from_near = {shape.root};
        plan.encodes_for = shape.root;
        if (!shape.round_root) std::erase(step.to_near, shape.root);
      }
    } else if (rank == shape.root) {
      steps.push_back({.bytes = step.bytes, .input = flow.range.offset, .to_near = {encoder}});
      std::erase(plan.encoders, encoder);
      plan.encoders.push_back(encoder);
      if (!shape.round_root) continue;
    }
    steps.push_back(std::move(step));
  }
  return plan;
}

}  // namespace venturi
