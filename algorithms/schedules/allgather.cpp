// Allgather(v), `ring` and `tree`: each rank encodes its block once and spreads it, along a chain
// or a binomial tree of nodes.
//
// Cost for m bytes in all: m (N - 1) / N with N - 1 or log N latencies, and a message for each
// block. Restrictions: none.

#include "algorithms/schedules/flow.h"
#include "algorithms/schedules/schedules.h"

namespace venturi {

Plan plan_allgather(const Shape& shape, int rank) {
  Plan plan{.paced = true};
  Phase& steps = plan.phases.emplace_back();
  const TreeShape route = rotating_tree(shape.algorithm);
  steps.append(
      shape.group->size(), [=, group = *shape.group, blocks = shape.blocks](std::size_t i) {
        const int owner = group.ranks()[i];
        Step step = spread(Flow::at(group, owner, blocks[static_cast<int>(i)], route), rank);
        if (rank == owner) {
          step.input = 0;
          step.coding = Coding::first;
        }
        return step;
      });
  return plan;
}

}  // namespace venturi
