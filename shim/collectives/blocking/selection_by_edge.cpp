// Routes each edge of a call on its own, by the size of the block that is sent along it.
#include "config/edges.h"
#include "shim/collectives/call_team.h"
#include "shim/collectives/blocking/selection.h"

namespace venturi {

/// Nothing if a race decides.
std::optional<Path> Selection::path_by_policy(std::uint64_t size) {
  if (size < floor()) return Path::native;
  // Edges often have one size, which is then judged once.
  if (std::exchange(judged_size_, size) == size) return judged_path_;
  const Call sized = call_of_size(size);
  const Decision decision = decide(policy_, sized);
  judged_path_ = decision.accelerated() ? Path::compressed : Path::native;
  if (timed(sized, decision) != Timed::nothing) judged_path_.reset();
  return judged_path_;
}

std::uint64_t Selection::size_of_edge(std::uint64_t bytes) const {
  return size_by_edge(collective_, bytes, call_.user.size);
}

/// The ranks' rare talk about an exchange: its size and data for the race, and the GPU. True if it
/// begins a trial.
bool Selection::compare_edges(RouteCache::Unsized& state) {
  Learner& learner = cache_.learner();
  const Learner::Kind kind{collective_};
  const std::uint64_t size = size_of_edge(call_.send.largest_block_bytes);
  if (const auto turn = learner.continue_trial(kind, size)) {
    route_.turn = *turn;
    return false;
  }
  const bool raced = !path_by_policy(size);
  if (!state.probe.due(raced && !learner.winner(kind, size))) return false;

  CallTeam team(call_, job_, channel(),
                raced && decide(policy_, call_of_size(size)).action.bound.allows_loss());
  std::array<std::int64_t, 5> largest{std::int64_t(size), state.probe.take_missed() ? 1 : 0,
                                      raced && team.data_compressible() ? 1 : 0,
                                      call_.largest_edge_size() >= floor() && on_device() ? 1 : 0,
                                      std::exchange(state.wanted_any, false) ? 1 : 0};
  team.agree_on_maximum(largest);
  const auto [agreed_size, missed, compressible, any_on_device, wanted_any] = largest;
  if (std::uint64_t(agreed_size) >= floor()) state.on_device = any_on_device != 0;
  if (needs_pairing(collective_) && !state.pairing) state.pairing = find_pairing(call_);
  std::uint64_t gap = missed != 0 ? 1 : longest_gap;
  if (!state.on_device && !path_by_policy(agreed_size)) {
    route_.turn = learner.begin_sampled(kind, call_of_size(agreed_size), compressible != 0, team);
    gap = std::min(gap, route_.turn.calls_to_next_sample);
    // Calls of other sizes may come between those of the race.
    if (route_.turn.trial != nullptr) state.probe.watch(8);
  }
  state.all_native = route_.turn.settled != nullptr && route_.turn.path == Path::native &&
                     missed == 0 && wanted_any == 0;
  Learner::sample_again_after(route_.turn, state.probe.back_off(gap));
  return route_.turn.trial != nullptr;
}

/// In Gatherv and Scatterv the root holds the race alone.
void Selection::begin_race_at_root() {
  CallTeam team(call_, job_, channel(), decision_.action.bound.allows_loss());
  route_.turn = cache_.learner().begin({collective_}, spec().call, team);
}

/// The race pauses while no edge has a lease, since all are native then.
Path Selection::path_of_scatterv(const Announcements& announcements) {
  if (cache_.learner().repeat_native({collective_}, spec().call.bytes)) return Path::native;
  for (int peer = 0; peer < call_.send.blocks; ++peer) {
    if (peer != call_.user.rank && announcements.may_carry_to(peer) &&
        !path_by_policy(size_of_edge(call_.send.bytes_of(peer)))) {
      begin_race_at_root();
      break;
    }
  }
  return route_.turn.path;
}

/// The root of a Gatherv grants a path for some calls to each sender that asks.
void Selection::answer_senders(std::span<const int> askers) {
  Edges::OneWay& received = spec().edges.received;
  if (std::ranges::all_of(received.edges, [this](const Edge& edge) {
        return path_by_policy(size_of_edge(edge.range.bytes)).has_value();
      })) {
    cache_.learner().repeat_native({collective_}, spec().call.bytes);
    if (askers.empty()) return;
  } else {
    begin_race_at_root();
  }
  const std::array<std::int64_t, 2> note{std::int64_t(route_.turn.path),
                                         std::int64_t(route_.turn.calls_to_next_sample)};
  channel().transport().exchange_notes(askers, note, {}, {});
  if (route_.turn.path == Path::native) received.remove(askers);
}

/// A sender of a Gatherv, once it has asked the root.
Path Selection::await_grant(Grant& grant) {
  const int root = call_.arguments.root;
  std::array<std::int64_t, 2> note{};
  channel().transport().exchange_notes({}, {}, {&root, 1}, note);
  grant = {Path(note[0]), note[1]};
  if (grant.path == Path::native) spec().edges.sent = {};
  return grant.path;
}

/// Fills in the edges that we carry, and gives the path of those that this rank sends.
Path Selection::choose_edges(RouteCache::Unsized& state) {
  const Root root = traits(collective_).root;
  const bool gathers = root == Root::receives;
  const Path of_scatterv =
      root == Root::sends && call_.is_root ? path_of_scatterv(state.announcements) : Path::native;
  Grant* expired = nullptr;
  const auto path_by_race = [&](int peer, std::uint64_t bytes) {
    if (root == Root::none) {
      if (route_.turn.trial != nullptr) return route_.turn.path;
      return cache_.learner().winner({collective_}, size_of_edge(bytes)).value_or(Path::compressed);
    }
    if (peer == call_.user.rank) return Path::native;
    if (!gathers) return of_scatterv;
    Grant& grant = state.grants[{peer, size_class(bytes)}];
    if (--grant.calls_left > 0) return grant.path;
    expired = &grant;
    return Path::compressed;
  };
  bool any_raw = false;
  bool any_compressed = false;
  const auto takes = [&](int peer, std::uint64_t bytes) {
    const std::optional<Path> fixed = path_by_policy(size_of_edge(bytes));
    const Path path = fixed ? *fixed : path_by_race(peer, bytes);
    any_raw = any_raw || path == Path::raw;
    any_compressed = any_compressed || path == Path::compressed;
    state.wanted_any = state.wanted_any || path != Path::native;
    return path != Path::native;
  };

  const std::span<const int> pairing = state.pairing ? std::span(*state.pairing) : std::span<int>();
  if (!may_have_room(call_)) {
    spec().edges = find_edges(call_, pairing, takes);
  } else {
    const auto start = std::chrono::steady_clock::now();
    Announcements::Result announced = state.announcements.exchange(
        call_, pairing, channel().transport(), [&](int peer, std::uint64_t bytes) {
          if (!takes(peer, bytes)) return Intent::leave_native;
          return expired != nullptr ? Intent::ask_root : Intent::carry;
        });
    // The root of a Gatherv would count its wait for the senders to arrive.
    if (!gathers) route_.time_for_notes = std::chrono::steady_clock::now() - start;
    if (state.announcements.awaits_offers()) route_.announcements = &state.announcements;
    spec().edges = std::move(announced.edges);
    if (gathers && call_.is_root) answer_senders(announced.askers);
    if (expired != nullptr && !spec().edges.empty()) return await_grant(*expired);
    add_own_block(call_, spec().edges, takes);
  }
  return any_compressed ? Path::compressed : any_raw ? Path::raw : route_.turn.path;
}

Reason Selection::select_edges() {
  RouteCache::Unsized& state = cache_.unsized(collective_);
  Announcements& announcements = state.announcements;
  const bool root_decides = must_not_synchronise(collective_);
  const bool trial_begins = !root_decides && compare_edges(state);
  const std::uint64_t largest = call_.largest_edge_size();
  const bool small = largest < floor();

  // All ranks know these alike.
  const bool device = root_decides ? context_.any_device_driver() : state.on_device;
  if (device || (needs_pairing(collective_) && !state.pairing)) {
    if (small) return Reason::small;
    decide_for(largest);
    return device ? Reason::device_memory : Reason::not_set_up;
  }
  announcements.count_call();
  if (!root_decides && may_have_room(call_) &&
      (announcements.is_first_call() || (trial_begins && route_.turn.path != Path::native))) {
    announcements.lease_large_edges(call_, channel());
  }
  if (small && (state.all_native || !announcements.any_lease())) return Reason::small;

  const Reason by_policy = decide_for(largest);
  if (state.all_native) {
    // A size that the policy leaves no choice for ends this at the next comparison.
    const std::uint64_t sent = size_of_edge(call_.send.largest_block_bytes);
    state.wanted_any = state.wanted_any || path_by_policy(sent) == Path::compressed;
    return by_policy == Reason::accelerated ? Reason::native_is_faster : by_policy;
  }
  const Path path = choose_edges(state);
  if (spec().edges.empty()) {
    if (small) return Reason::small;
    if (by_policy != Reason::accelerated) return by_policy;
    if (announcements.has_offered()) return Reason::not_set_up;
    return path_by_policy(largest) ? Reason::small : take_path(Path::native);
  }

  spec().call.bytes = call_.bytes;
  const Decision own = decide_for_sender(policy_, spec().call, decision_);
  route_.rule = own.rule;
  spec().action = own.accelerated() ? own.action : Action{};
  spec().action.chunk_bytes = edge_chunk_bytes(policy_, spec().call, job_.network());
  return take_path(path == Path::raw ? Path::raw : Path::compressed);
}

}  // namespace venturi
