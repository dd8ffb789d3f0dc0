// Reduce_scatter, `ring` and `doubling`: each block is reduced to its owner, along a chain or a
// binomial tree of nodes.
//
// Cost for m bytes: m (N - 1) / N with N - 1 or log N latencies, and a message for each block.
// Restrictions: commutative ops.

#include "algorithms/schedules/flow.h"
#include "algorithms/schedules/schedules.h"

namespace venturi {

Plan plan_reduce_scatter(const Shape& shape, int rank) {
  // Never paced: in place, a result overwrites input that only chunk-for-chunk order has read by
  // then.
  Plan plan;
  Phase& steps = plan.phases.emplace_back();
  const Route route = rotating_route(shape.algorithm);
  for (int owner = 0; owner < shape.blocks.count(); ++owner) {
    steps.push_back(collect(Flow::at(*shape.group, owner, shape.blocks[owner], route), rank));
    if (rank == owner) steps.back().output = 0;
  }
  return plan;
}

}  // namespace venturi
