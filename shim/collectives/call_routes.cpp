#include "shim/collectives/call_routes.h"

#include <algorithm>

#include "shim/datatype/predefined.h"

namespace venturi {

Call describe_call(const Invocation& call, Form form, const Job& job, std::optional<int> nodes) {
  const int ranks = call.user.all_ranks();
  return {call.collective(),
          call.user.inter,
          call.bytes,
          ranks,
          nodes.value_or(std::min(ranks, job.node_map()->nodes)),
          is_reduction(call.collective()) ? op_of(call.arguments.op) : std::nullopt,
          form};
}

Call CallRoutes::sized(std::uint64_t bytes) const {
  Call call = describe_call(call_, form_, job_, communicator_.nodes(job_, form_));
  call.bytes = bytes;
  return call;
}

std::uint64_t CallRoutes::floor(Collective collective, bool merged) const {
  const int ranks = call_.user.all_ranks();
  const std::optional<int> nodes = communicator_.nodes(job_, form_);
  return table_.floor({.collective = collective,
                       .inter = call_.user.inter,
                       .ranks = ranks,
                       .form = form_,
                       .merged = merged},
                      {std::uint64_t(nodes.value_or(1)),
                       std::uint64_t(nodes.value_or(std::min(ranks, job_.node_map()->nodes)))});
}

std::uint64_t CallRoutes::lowest_floor() const {
  const bool may_merge =
      is_merged_by_agreement(call_.collective()) && job_.node_map()->world.widest_node() > 1;
  return floor(call_.collective(), may_merge);
}

Route CallRoutes::fill_in(TransferSpec& spec, std::uint64_t bytes, bool merged) const {
  spec.call = sized(bytes);
  spec.call.merged = merged;
  std::optional<ReducedData> reduced;
  if (is_reduction(call_.collective())) {
    spec.reduction = reduction_of(call_.arguments.op, call_.arguments.receive.type);
  }
  if (spec.reduction) {
    reduced = {element_of(call_.arguments.receive.type), spec.reduction->same_as_native,
               is_floating(spec.reduction->scalar)};
  }
  const Route& route = table_.route(spec.call, reduced);
  spec.action = route.action;
  return route;
}

Route CallRoutes::fill_in_for_sender(TransferSpec& spec, const Route& largest_edge) const {
  spec.call = sized(call_.bytes);
  const Route route = router().route_of_sender(spec.call, largest_edge);
  spec.action = route.action;
  return route;
}

}  // namespace venturi
