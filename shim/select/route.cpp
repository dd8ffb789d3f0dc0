#include "shim/select/route.h"

#include <numeric>

#include "shim/collectives/gathering.h"
#include "shim/collectives/rooted.h"
#include "shim/comm/attribute.h"
#include "shim/datatype/predefined.h"
#include "shim/select/call_team.h"
#include "shim/select/selection.h"

namespace venturi {

Reason Selection::select() {
  if (floor() == Configuration::never) return Reason::small;
  if (call_.size_known_to() == SizeKnownTo::all) {
    if (call_.bytes < floor()) return Reason::small;
    cache_.carry(collective_, call_.bytes);
  } else if (!must_not_synchronise(collective_) || asks_for_set_up()) {
    cache_.carry_unsized(collective_, size_seen_here());
  }
  if (call_.is_bystander()) return Reason::bystander;
  if (floor() == Configuration::never) return Reason::small;
  if (context_.channel() == nullptr) {
    const Reason reason = size_seen_here() < floor() ? Reason::small : decide_for(size_seen_here());
    return reason == Reason::accelerated ? cache_.why_no_channel() : reason;
  }
  return is_routed_by_edge(collective_) ? select_edges() : select_whole_call();
}

std::uint64_t Selection::size_seen_here() const {
  return is_routed_by_edge(collective_) ? call_.largest_edge_size() : call_.bytes;
}

Call Selection::call_of_size(std::uint64_t bytes) const {
  Call sized = describe_call(call_, job_, &cache_);
  sized.bytes = bytes;
  return sized;
}

/// Only a policy without small calls, or one that names this collective, lets its ranks meet once.
bool Selection::asks_for_set_up() const {
  if (context_.channel() != nullptr) return false;
  const Decision decision = decide(policy_, call_of_size(floor()));
  if (floor() == 1 || !decision.accelerated()) return floor() == 1;
  const Rule& rule = policy_.rules.at(decision.rule);
  return !rule.built_in && rule.match.collectives.bits != NameSet::any;
}

/// Fills in the spec for a call of this size, and tells what keeps it from running, if anything.
Reason Selection::decide_for(std::uint64_t bytes) {
  route_.spec = std::make_unique<TransferSpec>(TransferSpec{call_of_size(bytes)});
  decision_ = decide(policy_, spec().call);
  route_.rule = decision_.rule;
  spec().action = decision_.action;
  if (!decision_.accelerated()) return decision_.reason;
  if (is_reduction(collective_)) {
    spec().reduction = reduction_of(call_.arguments.op, call_.arguments.receive.type);
    if (!spec().reduction) return Reason::unsupported_op;
  }
  return cache_.settings().mode == Mode::observe ? Reason::observing : Reason::accelerated;
}

Timed Selection::timed(const Call& call, const Decision& decision) const {
  if (cache_.settings().mode != Mode::on) return Timed::nothing;
  std::optional<ReducedData> reduced;
  if (route_.spec && spec().reduction) {
    reduced = {element_of(call_.arguments.receive.type), spec().reduction->same_as_native};
  }
  return timed_paths(policy_, call, decision, reduced);
}

bool Selection::on_device() const {
  return call_.send.stream().on_device() || call_.receive.stream().on_device();
}

/// The end of every route that a race may have chosen.
Reason Selection::take_path(Path path) {
  if (path == Path::native) {
    return route_.turn.trial != nullptr ? Reason::native_on_trial : Reason::native_is_faster;
  }
  if (path == Path::raw && !spec().action.bound.allows_loss()) spec().action.codec = Codec::raw;
  return call_.acceptable(job_) ? Reason::accelerated : Reason::invalid_argument;
}

Reason Selection::select_whole_call() {
  std::uint64_t bytes = call_.bytes;
  std::vector<std::int64_t> own_blocks;
  if (call_.size_known_to() == SizeKnownTo::receivers) {
    own_blocks = compare_block_sizes(bytes);
    if (own_blocks.empty()) return Reason::small;
  }
  if (bytes < floor()) return Reason::small;
  if (const Reason reason = decide_for(bytes); reason != Reason::accelerated) return reason;
  spec().own_blocks = std::move(own_blocks);

  CallTeam team(call_, job_, channel());
  if (!call_.has_bystanders()) context_.confirm_device_driver();
  if (context_.any_device_driver()) {
    std::int64_t anywhere = on_device() ? 1 : 0;
    team.agree_on_maximum({&anywhere, 1});
    if (anywhere != 0) return Reason::device_memory;
  }
  if (const Timed paths = timed(spec().call, decision_); paths != Timed::nothing) {
    const int root = call_.has_bystanders() ? root_rank(call_, channel()) : 0;
    route_.turn =
        cache_.learner().begin({collective_, paths == Timed::with_native, root}, spec().call, team);
  }
  return take_path(route_.turn.path);
}

/// Empty on a call on which the groups do not compare. Else raises `bytes` to what both know.
std::vector<std::int64_t> Selection::compare_block_sizes(std::uint64_t& bytes) {
  // A large call that passes unseen is native, so after one the groups compare for a long time.
  constexpr std::uint64_t calls_to_watch = 1024;
  SizeProbe& probe = cache_.unsized(collective_).probe;
  if (!probe.due(call_.receive.bytes >= floor())) return {};
  bool missed = probe.take_missed();
  std::vector<std::int64_t> own = exchange_block_sizes(call_, channel(), missed);
  bytes = std::max<std::uint64_t>(call_.receive.bytes, std::reduce(own.begin(), own.end()));
  if (missed || bytes >= floor() || floor() == 1) probe.watch(calls_to_watch);
  probe.back_off();
  return own;
}

Route select_route(const Invocation& call, const Job& job,
                   const std::shared_ptr<const Configuration>& configuration) {
  if (!call.valid) return {Reason::invalid_argument};
  const std::uint64_t floor = configuration->job_floor(call.collective(), call.user.inter);
  const bool known_small = call.size_known_to() == SizeKnownTo::all && call.bytes < floor;
  if (known_small || floor == Configuration::never) return {Reason::small};
  Route route{.cache = &Attribute<RouteCache>::get(call.user.comm, job, call.user, configuration)};
  route.reason = Selection(call, job, *route.cache, route).select();
  return route;
}

Call describe_call(const Invocation& call, const Job& job, RouteCache* cache) {
  const int ranks = call.user.all_ranks();
  const int most_nodes = std::min(ranks, job.node_map()->nodes);
  return {call.collective(),
          call.user.inter,
          call.bytes,
          ranks,
          cache != nullptr ? cache->context().nodes().value_or(most_nodes) : most_nodes,
          is_reduction(call.collective()) ? op_of(call.arguments.op) : std::nullopt};
}

}  // namespace venturi
