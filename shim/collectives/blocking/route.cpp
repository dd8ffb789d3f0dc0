#include "shim/collectives/blocking/route.h"

#include <numeric>

#include "shim/collectives/blocking/selection.h"
#include "shim/collectives/gathering.h"
#include "shim/transport/revocation.h"

namespace venturi {

Reason Selection::select() {
  if (is_known_below(call_, floor())) return Reason::small;
  if (call_.size_known_to() == SizeKnownTo::all) {
    state_.carry(call_);
  } else if (!has_channel() && (!must_not_synchronise(collective_) || routes_.is_asked_for())) {
    // Set-up makes all ranks wait. Gatherv and Scatterv trigger it only if a rule names them.
    state_.carry_unsized(call_, size_seen_here());
  }
  if (call_.is_bystander()) return Reason::bystander;
  if (floor() == Router::never) return Reason::small;
  if (!has_channel()) {
    const std::uint64_t size = size_seen_here();
    const Reason reason =
        size < routes_.lowest_floor() ? Reason::small : decide_for(size, size < floor());
    return reason == Reason::accelerated ? state_.why_no_channel() : reason;
  }
  channel().transport().serve(collective_, Form::blocking);
  return is_routed_by_edge(collective_) ? select_edges() : select_whole_call();
}

std::uint64_t Selection::size_seen_here() const {
  return is_routed_by_edge(collective_) ? call_.largest_edge_size() : call_.bytes;
}

/// Fills in the spec for a call of this size, and tells what keeps it from running, if anything.
Reason Selection::decide_for(std::uint64_t bytes, bool merged) {
  route_.spec = std::make_unique<TransferSpec>();
  chosen_ = routes_.fill_in(spec(), bytes, merged);
  route_.rule = chosen_.rule;
  return chosen_.reason;
}

CallTeam Selection::team(bool bounded) const {
  const auto input = [this] { return call_.acceptable(job_) ? call_.send.stream() : UserBuffer(); };
  return {call_, Form::blocking, channel(), input, bounded};
}

bool Selection::on_device() const {
  return call_.send.stream().on_device() || call_.receive.stream().on_device();
}

/// The end of every route that a race may have chosen.
Reason Selection::take_path(Path path) {
  if (path == Path::native) {
    return route_.turn.trial != nullptr ? Reason::native_on_trial : Reason::native_is_faster;
  }
  route_.path = path;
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

  CallTeam ranks = team(chosen_.bounded);
  BlockingChannel& set_up = state_.channel();
  if (!call_.has_bystanders()) set_up.confirm_device_driver();
  if (set_up.any_device_driver()) {
    std::int64_t anywhere = on_device() ? 1 : 0;
    ranks.agree_on_maximum({&anywhere, 1});
    if (anywhere != 0) return Reason::device_memory;
  }
  if (chosen_.timed != Timed::nothing) {
    route_.turn =
        state_.learner().begin(ranks.kind(chosen_.timed == Timed::with_native), spec().call, ranks);
    const bool needs_no_message =
        call_.size_known_to() == SizeKnownTo::all && !set_up.any_device_driver();
    if (needs_no_message && route_.turn.path == Path::native && route_.turn.settled != nullptr) {
      state_.native_calls().remember(call_, route_.rule, *route_.turn.settled);
    }
  } else if (const Learner::Kind lossless = team(false).kind(true);
             chosen_.bounded && !spec().reduction && bound_is_void(lossless, ranks)) {
    route_.turn = state_.learner().begin(lossless, spec().call, ranks);
  }
  return take_path(route_.turn.path);
}

/// Whether the ranks have agreed that the bound applies to nothing that they send, so that the call
/// may be raced. No rank can tell alone, since another may pass the same data as MPI_PACKED. They
/// ask rarely, and on every call while such data comes.
bool Selection::bound_is_void(Learner::Kind kind, Learner::Team& ranks) {
  constexpr std::uint64_t calls_to_watch = 8;
  if (!routes_.router().is_timed_if_lossless(spec().call, chosen_)) return false;
  Epoch& epoch = state_.type_epoch(kind);
  if (!epoch.due()) return false;
  std::int64_t applies =
      !call_.acceptable(job_) ||
              bound_for(chosen_.action, call_.send.stream().element(), std::nullopt).allows_loss()
          ? 1
          : 0;
  ranks.agree_on_maximum({&applies, 1});
  if (applies == 0) epoch.watch(calls_to_watch);
  epoch.back_off();
  return applies == 0;
}

/// Empty on a call on which the groups do not compare. Else raises `bytes` to what both know.
std::vector<std::int64_t> Selection::compare_block_sizes(std::uint64_t& bytes) {
  // A large call that passes unseen is native, so after one the groups compare for a long time.
  constexpr std::uint64_t calls_to_watch = 1024;
  Epoch& epoch = state_.unsized(call_).epoch;
  if (!epoch.due(call_.receive.bytes >= floor())) return {};
  bool missed = epoch.take_missed();
  std::vector<std::int64_t> own = exchange_block_sizes(call_, channel(), missed);
  bytes = std::max<std::uint64_t>(call_.receive.bytes, std::reduce(own.begin(), own.end()));
  if (missed || bytes >= floor() || floor() == 1) epoch.watch(calls_to_watch);
  epoch.back_off();
  return own;
}

BlockingRoute route_blocking_call(const Invocation& call, const Job& job,
                                  const std::shared_ptr<const Configuration>& configuration) {
  if (!call.valid) return {Reason::invalid_argument};
  const std::uint64_t floor =
      configuration->job_floor(Form::blocking, call.collective(), call.user.inter);
  if (is_known_below(call, floor)) return {Reason::small};
  // Native MPI gives the error.
  if (is_revoked(call.user.comm)) return {Reason::invalid_argument};
  BlockingState& state = Communicator::of(call.user.comm).state<BlockingState>(job, configuration);
  if (const std::optional<int> rule = state.native_calls().repeat(call)) {
    return {Reason::native_is_faster, *rule, &state};
  }
  BlockingRoute route{.state = &state};
  route.reason = Selection(call, job, state, route).select();
  configuration->note_match(route.rule);
  return route;
}

}  // namespace venturi
