#include "shim/collectives/nonblocking/route.h"

#include "shim/collectives/call_routes.h"

namespace venturi::nonblocking {
namespace {

Reason route_whole_call(const Invocation& call, const CallRoutes& routes, StartRoute& route) {
  if (call.bytes < routes.floor()) return Reason::small;
  route.chosen = routes.fill_in(route.spec, call.bytes);
  return route.chosen.reason;
}

bool may_merge(const Call& call) {
  return is_merged_by_agreement(call.collective) && call.nodes > 1 && call.ranks > call.nodes;
}

Reason route_edges(const Invocation& call, const CallRoutes& routes, bool takes_all_edges,
                   const std::shared_ptr<const Router>& router, StartRoute& route) {
  // Such a call is only observed, and the report is to show what merging would take.
  const bool as_merged = !takes_all_edges && may_merge(route.spec.call);
  const std::uint64_t size = call.largest_edge_size();
  if (size < routes.floor(call.collective(), as_merged) && !takes_all_edges) return Reason::small;
  const Route largest = route.chosen = routes.fill_in(route.spec, size, as_merged);
  // The worker may ask it, so it cannot use the table.
  const auto is_large = [router, whole = route.spec.call](int, std::uint64_t bytes) {
    Call edge = whole;
    edge.bytes = size_by_edge(whole.collective, bytes, whole.ranks);
    return router->route(edge).is_taken();
  };
  Edges& edges = route.spec.edges;
  if (takes_all_edges) {
    edges = all_edges(call, {});
    add_own_block(call, edges, is_large);
    route.is_large = is_large;
    if (may_merge(route.spec.call)) route.own_blocks = own_blocks_of(call);
  } else {
    edges = find_edges(call, {}, is_large);
  }
  if (edges.empty()) return largest.is_taken() ? Reason::small : largest.reason;
  route.chosen = routes.fill_in_for_sender(route.spec, largest);
  return Reason::accelerated;
}

Reason find_route(const Invocation& call, const Job& job, const Configuration& configuration,
                  Reason obstacle, StartRoute& route) {
  if (!call.valid) return Reason::invalid_argument;
  // A group that knows only what the other sends cannot tell which way the other takes.
  if (call.size_known_to() == SizeKnownTo::receivers) return Reason::no_schedule;
  if (is_known_below(
          call, configuration.job_floor(Form::nonblocking, call.collective(), call.user.inter))) {
    return Reason::small;
  }

  Communicator& communicator = Communicator::of(call.user.comm);
  NonblockingState& state = communicator.state<NonblockingState>(configuration.router);
  state.routes.follow(configuration.router);
  route.state = &state;
  const CallRoutes routes(call, Form::nonblocking, job, communicator, state.routes);
  if (is_known_below(call, routes.floor())) return Reason::small;
  if (communicator.is_foreign()) return Reason::foreign_communicator;
  state.members = communicator.members(job);
  if (!state.members) return Reason::not_set_up;
  // Now its nodes are known.
  route.spec.call = routes.sized(call.bytes);
  if (is_known_below(call, routes.floor())) return Reason::small;

  const bool by_edge = is_routed_by_edge(call.collective());
  const bool runs = obstacle == Reason::accelerated;
  if (by_edge && routes.of_size(routes.floor()).reason == Reason::native_is_faster) {
    route.chosen = routes.of_size(call.largest_edge_size());
    return call.largest_edge_size() < routes.floor() ? Reason::small : Reason::native_is_faster;
  }
  // Such a call is ours at any size or not at all; edge_sizes.h says why.
  const bool takes_all_edges = runs && has_listed_edges(call.collective());
  if (takes_all_edges && !routes.is_asked_for()) {
    return call.largest_edge_size() < routes.floor() ? Reason::small : Reason::no_rule;
  }

  route.queued = call.size_known_to() != SizeKnownTo::all && runs;
  if (call.is_bystander()) return Reason::bystander;
  const Reason reason =
      by_edge ? route_edges(call, routes, takes_all_edges, configuration.router, route)
              : route_whole_call(call, routes, route);
  if (reason != Reason::accelerated) return reason;
  if (!runs) return obstacle;
  if (!call.acceptable(job)) return Reason::invalid_argument;
  route.queued = true;
  return reason;
}

}  // namespace

StartRoute route_start_call(const Invocation& call, const Job& job,
                            const Configuration& configuration, Reason obstacle) {
  StartRoute route{.spec = {describe_call(call, Form::nonblocking, job, std::nullopt)}};
  route.reason = find_route(call, job, configuration, obstacle, route);
  configuration.note_match(route.chosen.rule);
  return route;
}

}  // namespace venturi::nonblocking
