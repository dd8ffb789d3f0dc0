// Reduce_scatter, `direct`, `ring` and `doubling`: each block is reduced to its owner, along a
// star, a chain or a binomial tree of nodes.
//
// Cost for m bytes: m (N - 1) / N with 1, N - 1 or log N latencies, and a message for each block.
// Restrictions: commutative ops.

#include "algorithms/schedules/flow.h"
#include "algorithms/schedules/schedules.h"

namespace venturi {

Plan plan_reduce_scatter(const Shape& shape, int rank) {
  // Never paced: in place, a result overwrites input that only chunk-for-chunk order has read by
  // then.
  Plan plan;
  Phase& steps = plan.phases.emplace_back();
  const TreeShape route = rotating_tree(shape.algorithm);
  steps.append(shape.group->size(),
               [=, group = *shape.group, blocks = shape.blocks](std::size_t i) {
                 const int owner = static_cast<int>(i);
                 Step step = collect(Flow::at(group, owner, blocks[owner], route), rank);
                 if (rank == owner) step.output = 0;
                 return step;
               });
  return plan;
}

}  // namespace venturi
