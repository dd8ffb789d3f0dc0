#include "shim/collectives/nonblocking/route.h"

#include "config/edges.h"
#include "shim/comm/attribute.h"
#include "shim/datatype/predefined.h"
#include "shim/collectives/blocking/route.h"

namespace venturi::nonblocking {
namespace {

constexpr std::uint64_t never = UINT64_MAX;

class StartSelection {
 public:
  StartSelection(const Invocation& call, const Job& job, const Settings& settings, Reason obstacle,
                 StartRoute& route)
      : call_(call),
        collective_(call.collective()),
        job_(job),
        settings_(settings),
        obstacle_(obstacle),
        route_(route),
        spec_(route.spec) {}

  Reason select() {
    if (!call_.valid) return Reason::invalid_argument;
    // A group that knows only what the other sends cannot tell which way the other takes.
    if (call_.size_known_to() == SizeKnownTo::receivers) return Reason::no_schedule;
    if (!may_be_taken({1, std::uint64_t(spec_.call.nodes)})) return why_not_taken();
    route_.state = &Attribute<CommunicatorState>::get(call_.user.comm, job_, call_.user);
    if (!route_.state->members) return Reason::foreign_communicator;
    spec_.call.nodes = route_.state->nodes;
    const auto nodes = std::uint64_t(spec_.call.nodes);
    if (!may_be_taken({nodes, nodes})) return why_not_taken();

    // Such a call is ours at any size or not at all; edge_sizes.h says why.
    takes_all_edges_ =
        is_routed_by_edge(collective_) && may_have_room(call_) && obstacle_ == Reason::accelerated;
    if (takes_all_edges_ && !is_asked_for(settings_.policy, sized(floor_))) {
      return call_.largest_edge_size() < floor_ ? Reason::small : Reason::no_rule;
    }

    const bool known_to_all = call_.size_known_to() == SizeKnownTo::all;
    route_.queued = !known_to_all && obstacle_ == Reason::accelerated;
    if (call_.is_bystander()) return Reason::bystander;
    const Reason reason = is_routed_by_edge(collective_) ? select_edges() : select_whole_call();
    if (reason != Reason::accelerated) return reason;
    if (obstacle_ != Reason::accelerated) return obstacle_;
    if (!call_.acceptable(job_)) return Reason::invalid_argument;
    route_.queued = true;
    return reason;
  }

 private:
  bool may_be_taken(Range nodes) {
    const auto ranks = std::uint64_t(spec_.call.ranks);
    floor_ = std::max<std::uint64_t>(
        1, smallest_accelerated(settings_.policy, collective_, call_.user.inter, {ranks, ranks},
                                nodes, Form::nonblocking));
    return call_.size_known_to() == SizeKnownTo::all ? call_.bytes >= floor_ : floor_ != never;
  }

  [[nodiscard]] Call sized(std::uint64_t bytes) const {
    Call call = spec_.call;
    call.bytes = bytes;
    return call;
  }

  [[nodiscard]] Decision decide_for(std::uint64_t bytes) const {
    return decide(settings_.policy, sized(bytes));
  }

  Reason why_not(const Decision& decision) {
    if (decision.accelerated()) return Reason::small;
    route_.rule = decision.rule;
    return decision.reason;
  }

  Reason why_not_taken() { return why_not(decide_for(call_.bytes)); }

  [[nodiscard]] bool is_raced(const Decision& decision, std::optional<ReducedData> reduced) const {
    return settings_.mode == Mode::on &&
           timed_paths(settings_.policy, spec_.call, decision, reduced) != Timed::nothing;
  }

  Reason select_whole_call() {
    const Decision decision = decide_for(call_.bytes);
    if (call_.bytes < floor_ || !decision.accelerated()) return why_not(decision);
    route_.rule = decision.rule;
    spec_.action = decision.action;
    std::optional<ReducedData> reduced;
    if (is_reduction(collective_)) {
      spec_.reduction = reduction_of(call_.arguments.op, call_.arguments.receive.type);
      if (!spec_.reduction) return Reason::unsupported_op;
      reduced = {element_of(call_.arguments.receive.type), spec_.reduction->same_as_native,
                 is_floating(spec_.reduction->scalar)};
      if (job_.network().rdma &&
          stays_native_on_rdma(settings_.policy, spec_.call, decision, *reduced)) {
        return Reason::rdma_network;
      }
    }
    route_.raced = is_raced(decision, reduced);
    return Reason::accelerated;
  }

  Reason select_edges() {
    const Decision largest = decide_for(call_.largest_edge_size());
    if (call_.largest_edge_size() < floor_ && !takes_all_edges_) return why_not(largest);
    const auto is_large = [&policy = settings_.policy, call = spec_.call, floor = floor_](
                              int, std::uint64_t bytes) {
      Call edge = call;
      edge.bytes = size_by_edge(call.collective, bytes, call.ranks);
      return edge.bytes >= floor && decide(policy, edge).accelerated();
    };
    if (takes_all_edges_) {
      spec_.edges = all_edges(call_, {});
      add_own_block(call_, spec_.edges, is_large);
      route_.is_large = is_large;
    } else {
      spec_.edges = find_edges(call_, {}, is_large);
    }
    if (spec_.edges.empty()) return why_not(largest);
    const Decision own = decide_for_sender(settings_.policy, spec_.call, largest);
    route_.rule = own.rule;
    spec_.action = own.accelerated() ? own.action : Action{};
    spec_.action.chunk_bytes = edge_chunk_bytes(settings_.policy, spec_.call, job_.network());
    route_.raced = is_raced(own, std::nullopt);
    return Reason::accelerated;
  }

  const Invocation& call_;
  Collective collective_;
  const Job& job_;
  const Settings& settings_;
  Reason obstacle_;
  StartRoute& route_;
  TransferSpec& spec_;
  std::uint64_t floor_ = never;
  bool takes_all_edges_ = false;
};

}  // namespace

StartRoute select_start_route(const Invocation& call, const Job& job, const Settings& settings,
                              Reason obstacle) {
  StartRoute route{.spec = {describe_call(call, job, nullptr)}};
  route.spec.call.form = Form::nonblocking;
  route.reason = StartSelection(call, job, settings, obstacle, route).select();
  return route;
}

}  // namespace venturi::nonblocking
