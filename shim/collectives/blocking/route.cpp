#include "shim/collectives/blocking/route.h"

#include <numeric>

#include "config/edges.h"
#include "shim/collectives/gathering.h"
#include "shim/collectives/rooted.h"
#include "shim/comm/attribute.h"
#include "shim/datatype/predefined.h"
#include "shim/collectives/call_team.h"
#include "shim/collectives/blocking/selection.h"
#include "shim/transport/revocation.h"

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
  channel().transport().serve(collective_, Form::blocking);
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

/// Set-up makes all ranks wait, which the small calls of Gatherv and Scatterv natively do not.
bool Selection::asks_for_set_up() const {
  return context_.channel() == nullptr && is_asked_for(policy_, call_of_size(floor()));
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
    const std::optional<ReducedData> reduced = reduced_data();
    if (job_.network().rdma && reduced &&
        stays_native_on_rdma(policy_, spec().call, decision_, *reduced)) {
      return Reason::rdma_network;
    }
  }
  return cache_.settings().mode == Mode::observe ? Reason::observing : Reason::accelerated;
}

std::optional<ReducedData> Selection::reduced_data() const {
  if (!route_.spec) return std::nullopt;
  const std::optional<Reduction>& reduction = route_.spec->reduction;
  if (!reduction) return std::nullopt;
  return ReducedData{element_of(call_.arguments.receive.type), reduction->same_as_native,
                     is_floating(reduction->scalar)};
}

Timed Selection::timed(const Call& call, const Decision& decision) const {
  if (cache_.settings().mode != Mode::on) return Timed::nothing;
  return timed_paths(policy_, call, decision, reduced_data());
}

bool Selection::on_device() const {
  return call_.send.stream().on_device() || call_.receive.stream().on_device();
}

/// The end of every route that a race may have chosen.
Reason Selection::take_path(Path path) {
  if (path == Path::native) {
    return route_.turn.trial != nullptr ? Reason::native_on_trial : Reason::native_is_faster;
  }
  if (path == Path::raw) {
    spec().action.codec = Codec::raw;
    // Otherwise the bound is void here, but still sets the chunks and so the order of a sum.
    if (!spec().action.reproducible) spec().action.bound = {};
  }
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

  const Action& action = spec().action;
  const std::optional<ReducedData> reduced = reduced_data();
  const bool bounded =
      (reduced ? bound_for(action, reduced->element, spec().call.op) : action.bound).allows_loss();
  CallTeam team(call_, job_, channel(), bounded);
  if (!call_.has_bystanders()) context_.confirm_device_driver();
  if (context_.any_device_driver()) {
    std::int64_t anywhere = on_device() ? 1 : 0;
    team.agree_on_maximum({&anywhere, 1});
    if (anywhere != 0) return Reason::device_memory;
  }
  const Timed paths = timed(spec().call, decision_);
  const int root = call_.has_bystanders() ? root_rank(call_, channel()) : 0;
  if (paths != Timed::nothing) {
    route_.turn = cache_.learner().begin({collective_, paths == Timed::with_native, root, bounded},
                                         spec().call, team);
    const bool needs_no_message =
        call_.size_known_to() == SizeKnownTo::all && !context_.any_device_driver();
    if (needs_no_message && route_.turn.path == Path::native && route_.turn.settled != nullptr) {
      cache_.native_calls().remember(call_, route_.rule, *route_.turn.settled);
    }
  } else if (const Learner::Kind lossless{collective_, true, root};
             bounded && !reduced && bound_is_void(lossless, team)) {
    route_.turn = cache_.learner().begin(lossless, spec().call, team);
  }
  return take_path(route_.turn.path);
}

/// Whether the ranks have agreed that the bound applies to nothing that they send, so that the call
/// may be raced. No rank can tell alone, since another may pass the same data as MPI_PACKED. They
/// ask rarely, and on every call while such data comes.
bool Selection::bound_is_void(Learner::Kind kind, Learner::Team& team) {
  constexpr std::uint64_t calls_to_watch = 8;
  Decision lossless = decision_;
  lossless.action.bound = {};
  if (timed(spec().call, lossless) == Timed::nothing) return false;
  SizeProbe& probe = cache_.type_probe(kind);
  if (!probe.due(false)) return false;
  std::int64_t applies =
      !call_.acceptable(job_) ||
              bound_for(decision_.action, call_.send.stream().element(), std::nullopt).allows_loss()
          ? 1
          : 0;
  team.agree_on_maximum({&applies, 1});
  if (applies == 0) probe.watch(calls_to_watch);
  probe.back_off();
  return applies == 0;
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

CallRoute select_route(const Invocation& call, const Job& job,
                       const std::shared_ptr<const Configuration>& configuration) {
  if (!call.valid) return {Reason::invalid_argument};
  const std::uint64_t floor = configuration->job_floor(call.collective(), call.user.inter);
  const bool known_small = call.size_known_to() == SizeKnownTo::all && call.bytes < floor;
  if (known_small || floor == Configuration::never) return {Reason::small};
  // Native MPI gives the error.
  if (is_revoked(call.user.comm)) return {Reason::invalid_argument};
  CallRoute route{.cache =
                      &Attribute<RouteCache>::get(call.user.comm, job, call.user, configuration)};
  if (const std::optional<int> rule = route.cache->native_calls().repeat(call)) {
    return {Reason::native_is_faster, *rule, route.cache};
  }
  route.reason = Selection(call, job, *route.cache, route).select();
  configuration->note_match(route.rule);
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
