// Routes each edge of a call on its own, by the size of the block that is sent along it, unless the
// ranks agree to merge them all.
#include "shim/collectives/blocking/selection.h"

namespace venturi {

/// Nothing if a race decides.
std::optional<Path> Selection::path_by_policy(std::uint64_t size) const {
  if (size < floor()) return Path::native;
  const Route route = routes_.of_size(size);
  if (route.timed != Timed::nothing) return std::nullopt;
  return route.accelerated() ? Path::compressed : Path::native;
}

std::uint64_t Selection::size_of_edge(std::uint64_t bytes) const {
  return size_by_edge(collective_, bytes, call_.user.size);
}

std::optional<Route> Selection::merged_route(const SizeSummary& sizes) const {
  return routes_.router().merged_route(routes_.sized(0), sizes, channel().local().widest_node());
}

/// What the ranks expect of a call before they have exchanged its sizes.
std::optional<Route> Selection::route_if_equal_and_merged(std::uint64_t size) const {
  if (size < routes_.lowest_floor()) return std::nullopt;
  return routes_.if_merged(size, channel().local().widest_node());
}

bool Selection::is_raced(std::uint64_t size, const std::optional<Route>& merged) const {
  return merged ? merged->timed != Timed::nothing : !path_by_policy(size);
}

Path Selection::path_if_merged(const Route& route, std::uint64_t largest_block) const {
  if (route.timed == Timed::nothing) return Path::compressed;
  if (route_.turn.trial != nullptr) return route_.turn.path;
  return state_.learner()
      .winner({collective_}, size_of_edge(largest_block))
      .value_or(Path::compressed);
}

/// With an `expected` route, short messages go with the sizes.
std::shared_ptr<AgreedSizes> Selection::exchange_sizes(const std::optional<Route>& expected) {
  const Path path =
      expected ? path_if_merged(*expected, call_.send.largest_block_bytes) : Path::native;
  if (path == Path::native || !call_.acceptable(job_)) {
    return agree_on_sizes(own_blocks_of(call_), {}, channel());
  }
  const Transfer transfer(call_, channel());
  const Action action = on_path(expected->action, path);
  const Allowance allowance = state_.configuration().sites.allowance(expected->rule, action);
  return agree_on_sizes(own_blocks_of(call_), transfer.attachment(action, allowance), channel());
}

/// Nothing if the call is left to its edges. All ranks come here together, and end alike.
std::optional<Reason> Selection::try_to_merge(BlockingState::Unsized& unsized) {
  // Programs put small calls between their large ones.
  constexpr int patience = 4;
  if (route_.turn.trial != nullptr && route_.turn.path == Path::native) {
    decide_for(call_.largest_edge_size(), true);
    return take_path(Path::native);
  }
  const auto start = std::chrono::steady_clock::now();
  const Router& router = routes_.router();
  Call own = routes_.sized(call_.bytes);
  own.merged = true;
  const std::optional<Route> expected =
      unsized.forecast.is_trusted()
          ? router.expected_route_of_merging_sender(own, channel().local().widest_node())
          : std::nullopt;
  std::shared_ptr<AgreedSizes> sizes = exchange_sizes(expected);
  route_.time_for_notes = std::chrono::steady_clock::now() - start;

  const std::optional<Route> whole = merged_route(sizes->all);
  const Path path = whole ? path_if_merged(*whole, sizes->all.largest) : Path::native;
  unsized.forecast.note(*sizes, path != Path::native);
  if (path == Path::native) {
    --unsized.tries_to_merge;
    return std::nullopt;
  }
  unsized.tries_to_merge = patience;
  unsized.wanted_any = true;
  const Route sender = router.route_of_merging_sender(own, *whole);
  route_.spec = std::make_unique<TransferSpec>(TransferSpec{own, sender.action});
  spec().sizes = std::move(sizes);
  route_.rule = sender.rule;
  return take_path(path);
}

/// Once an epoch the ranks agree on the call's size, on whether its data shrinks, and on whether
/// any is on a GPU. True if that begins a trial.
bool Selection::compare_edges(BlockingState::Unsized& unsized) {
  Learner& learner = state_.learner();
  const Learner::Kind kind{collective_};
  const std::uint64_t size = size_of_edge(call_.send.largest_block_bytes);
  if (const auto turn = learner.continue_trial(kind, size)) {
    route_.turn = *turn;
    return false;
  }
  const std::optional<Route> if_merged = route_if_equal_and_merged(size);
  const bool raced = is_raced(size, if_merged);
  if (!unsized.epoch.due(raced && !learner.winner(kind, size))) return false;

  const std::uint64_t lowest = routes_.lowest_floor();
  CallTeam ranks = team(raced && if_merged.value_or(routes_.of_size(size)).bounded);
  std::array<std::int64_t, 5> largest{std::int64_t(size), unsized.epoch.take_missed() ? 1 : 0,
                                      raced && ranks.data_compressible() ? 1 : 0,
                                      call_.largest_edge_size() >= lowest && on_device() ? 1 : 0,
                                      std::exchange(unsized.wanted_any, false) ? 1 : 0};
  ranks.agree_on_maximum(largest);
  const auto [agreed_size, missed, compressible, any_on_device, wanted_any] = largest;
  if (std::uint64_t(agreed_size) >= lowest) unsized.on_device = any_on_device != 0;
  if (needs_pairing(collective_) && !unsized.pairing) unsized.pairing = find_pairing(call_);
  std::uint64_t gap = missed != 0 ? 1 : longest_epoch;
  const std::optional<Route> merged = route_if_equal_and_merged(agreed_size);
  if (!unsized.on_device && is_raced(agreed_size, merged)) {
    route_.turn = learner.begin_sampled(kind, routes_.sized(agreed_size), compressible != 0, ranks);
    gap = std::min(gap, route_.turn.calls_to_next_sample);
    // Calls of other sizes may come between those of the race.
    if (route_.turn.trial != nullptr) unsized.epoch.watch(8);
  }
  const bool native_won = route_.turn.settled != nullptr && route_.turn.path == Path::native;
  unsized.all_native = native_won && missed == 0 && wanted_any == 0;
  if (merged && !native_won) unsized.tries_to_merge = std::max(unsized.tries_to_merge, 1);
  Learner::sample_again_after(route_.turn, unsized.epoch.back_off(gap));
  return route_.turn.trial != nullptr;
}

/// In Gatherv and Scatterv the root holds the race alone.
void Selection::begin_race_at_root() {
  CallTeam ranks = team(chosen_.bounded);
  route_.turn = state_.learner().begin({collective_}, spec().call, ranks);
}

/// Nothing is timed until some receiver expects our messages, since all blocks go natively until
/// then. announcements.h says why.
Path Selection::path_of_scatterv(const Announcements& announcements) {
  if (state_.learner().repeat_native({collective_}, spec().call.bytes)) return Path::native;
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
    state_.learner().repeat_native({collective_}, spec().call.bytes);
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
  grant.path = Path(note[0]);
  grant.epoch.begin(std::uint64_t(note[1]));
  if (grant.path == Path::native) spec().edges.sent = {};
  return grant.path;
}

/// Fills in the edges that we carry, and gives the path of those that this rank sends.
Path Selection::choose_edges(BlockingState::Unsized& unsized) {
  const Root root = traits(collective_).root;
  const bool gathers = root == Root::receives;
  const Path of_scatterv =
      root == Root::sends && call_.is_root ? path_of_scatterv(unsized.announcements) : Path::native;
  Grant* expired = nullptr;
  const auto path_by_race = [&](int peer, std::uint64_t bytes) {
    if (root == Root::none) {
      if (route_.turn.trial != nullptr) return route_.turn.path;
      return state_.learner().winner({collective_}, size_of_edge(bytes)).value_or(Path::compressed);
    }
    if (peer == call_.user.rank) return Path::native;
    if (!gathers) return of_scatterv;
    Grant& grant = unsized.grants[{peer, size_class(bytes)}];
    if (!grant.epoch.due()) return grant.path;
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
    unsized.wanted_any = unsized.wanted_any || path != Path::native;
    return path != Path::native;
  };

  const std::span<const int> pairing =
      unsized.pairing ? std::span(*unsized.pairing) : std::span<int>();
  if (!may_have_room(call_)) {
    spec().edges = find_edges(call_, pairing, takes);
  } else {
    const auto start = std::chrono::steady_clock::now();
    Announcements::Result announced = unsized.announcements.exchange(
        call_, pairing, channel().transport(), [&](int peer, std::uint64_t bytes) {
          if (!takes(peer, bytes)) return Intent::leave_native;
          return expired != nullptr ? Intent::ask_root : Intent::carry;
        });
    // The root of a Gatherv would count its wait for the senders to arrive.
    if (!gathers) route_.time_for_notes = std::chrono::steady_clock::now() - start;
    if (unsized.announcements.awaits_offers()) route_.announcements = &unsized.announcements;
    spec().edges = std::move(announced.edges);
    if (gathers && call_.is_root) answer_senders(announced.askers);
    if (expired != nullptr && !spec().edges.empty()) return await_grant(*expired);
    add_own_block(call_, spec().edges, takes);
  }
  return any_compressed ? Path::compressed : any_raw ? Path::raw : route_.turn.path;
}

Reason Selection::select_edges() {
  BlockingState::Unsized& unsized = state_.unsized(call_);
  Announcements& announcements = unsized.announcements;
  const bool root_decides = must_not_synchronise(collective_);
  const bool trial_begins = !root_decides && compare_edges(unsized);
  const std::uint64_t largest = call_.largest_edge_size();
  const bool small = largest < floor();

  // All ranks know these alike.
  const bool device = root_decides ? state_.channel().any_device_driver() : unsized.on_device;
  if (device || (needs_pairing(collective_) && !unsized.pairing)) {
    if (small) return Reason::small;
    decide_for(largest);
    return device ? Reason::device_memory : Reason::not_set_up;
  }
  if (unsized.tries_to_merge > 0) {
    if (const std::optional<Reason> reason = try_to_merge(unsized)) return *reason;
  }
  announcements.count_call();
  if (!root_decides && may_have_room(call_) &&
      (announcements.is_first_call() || (trial_begins && route_.turn.path != Path::native))) {
    announcements.lease_large_edges(call_, channel());
  }
  if (unsized.all_native ? largest < routes_.lowest_floor() : small && !announcements.any_lease()) {
    return Reason::small;
  }

  const Reason by_policy = decide_for(largest, small && unsized.all_native);
  if (unsized.all_native) {
    // A size that the policy leaves no choice for ends this at the next comparison.
    const std::uint64_t sent = size_of_edge(call_.send.largest_block_bytes);
    unsized.wanted_any = unsized.wanted_any || path_by_policy(sent) == Path::compressed;
    return by_policy == Reason::accelerated ? Reason::native_is_faster : by_policy;
  }
  const Path path = choose_edges(unsized);
  if (spec().edges.empty()) {
    if (small) return Reason::small;
    if (by_policy != Reason::accelerated) return by_policy;
    if (announcements.has_offered()) return Reason::not_set_up;
    return path_by_policy(largest) ? Reason::small : take_path(Path::native);
  }

  route_.rule = routes_.fill_in_for_sender(spec(), chosen_).rule;
  return take_path(path == Path::raw ? Path::raw : Path::compressed);
}

}  // namespace venturi
