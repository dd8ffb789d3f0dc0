#include "algorithms/plan.h"

#include "algorithms/schedules/schedules.h"

namespace venturi {
namespace {

Plan schedule(const Shape& shape, int rank) {
  switch (traits(shape.collective).schedule) {
    case Schedule::bcast:
      return plan_bcast(shape, rank);
    case Schedule::reduce:
      return plan_reduce(shape, rank);
    case Schedule::allreduce:
      return plan_allreduce(shape, rank);
    case Schedule::allgather:
      if (shape.remote != nullptr) return plan_bipartite(shape, rank);
      return shape.algorithm == Algorithm::doubling ? plan_doubling(shape, rank)
                                                    : plan_allgather(shape, rank);
    case Schedule::reduce_scatter:
      return plan_reduce_scatter(shape, rank);
    case Schedule::direct:
      break;
  }
  return shape.algorithm == Algorithm::merged ? plan_merged(shape, rank) : plan_direct(shape, rank);
}

}  // namespace

std::shared_ptr<const Phase> Plan::phase(std::size_t index) const {
  if (index < phases.size()) return {std::shared_ptr<void>(), &phases[index]};
  return std::make_shared<const Phase>(phase_at(index));
}

Plan make_plan(const Shape& shape, int rank) {
  Plan plan = schedule(shape, rank);
  plan.chunk_bytes = shape.chunk_bytes;
  plan.algorithm = shape.algorithm;
  return plan;
}

}  // namespace venturi
