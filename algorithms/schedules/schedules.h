// The schedules: pure functions from a call's shape and a rank to that rank's steps.
#pragma once

#include <functional>

#include "algorithms/plan.h"

namespace venturi {

Plan plan_bcast(const Shape& shape, int rank);
Plan plan_reduce(const Shape& shape, int rank);
Plan plan_allreduce(const Shape& shape, int rank);
Plan plan_reduce_scatter(const Shape& shape, int rank);
Plan plan_allgather(const Shape& shape, int rank);
Plan plan_doubling(const Shape& shape, int rank);
Plan plan_bipartite(const Shape& shape, int rank);
Plan plan_direct(const Shape& shape, int rank);
Plan plan_merged(const Shape& shape, int rank);

/// Appends the phases that give every rank the whole received stream, when the first rank of each
/// node holds the range from `node_start(node)` to `node_start(node + 1)`.
void double_up(Plan& plan, const Shape& shape, int rank,
               const std::function<std::uint64_t(int)>& node_start);

}  // namespace venturi
