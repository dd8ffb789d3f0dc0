#include "algorithms/plan.h"

#include "algorithms/schedules/schedules.h"

namespace venturi {
namespace {

Plan schedule(const Shape& shape, int rank) {
  switch (shape.collective) {
    case Collective::bcast:
      return plan_bcast(shape, rank);
    case Collective::reduce:
      return plan_reduce(shape, rank);
    case Collective::allreduce:
      return plan_allreduce(shape, rank);
    case Collective::allgather:
    case Collective::allgatherv:
      if (shape.remote != nullptr) return plan_bipartite(shape, rank);
      return shape.algorithm == Algorithm::doubling ? plan_doubling(shape, rank)
                                                    : plan_allgather(shape, rank);
    case Collective::reduce_scatter:
    case Collective::reduce_scatter_block:
      return plan_reduce_scatter(shape, rank);
    case Collective::scatter:
      return plan_scatter(shape, rank);
    case Collective::gather:
      return plan_gather(shape, rank);
    case Collective::alltoall:
    case Collective::alltoallv:
      break;
  }
  return plan_alltoall(shape, rank);
}

}  // namespace

Plan make_plan(const Shape& shape, int rank) {
  Plan plan = schedule(shape, rank);
  plan.chunk_bytes = shape.chunk_bytes;
  for (Phase& phase : plan.phases) {
    std::erase_if(phase, [](const Step& step) { return step.bytes == 0; });
  }
  return plan;
}

}  // namespace venturi
