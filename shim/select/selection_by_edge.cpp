// Routes each edge of a call on its own. Both of its ends know its size, so they need no message to
// agree, unless timing has a say.
#include "config/edges.h"
#include "shim/select/call_team.h"
#include "shim/select/selection.h"

namespace venturi {

/// Nothing if a race decides.
std::optional<Path> Selection::path_by_policy(std::uint64_t size) const {
  if (size < floor()) return Path::native;
  const Call sized = call_of_size(size);
  const Decision decision = decide(policy_, sized);
  if (timed(sized, decision) != Timed::nothing) return std::nullopt;
  return decision.accelerated() ? Path::compressed : Path::native;
}

/// The ranks' rare talk about an exchange: its size and data for the race, and the GPU.
void Selection::compare_edges(RouteCache::Unsized& state) {
  Learner& learner = cache_.learner();
  const Learner::Kind kind{collective_};
  const std::uint64_t size = call_.largest_edge_size();
  if (const auto turn = learner.continue_trial(kind, size)) {
    route_.turn = *turn;
    return;
  }
  const bool raced = !path_by_policy(size);
  if (!state.probe.due(raced && !learner.winner(kind, size))) return;

  // Whatever changes a race starts here.
  cache_.native_calls().forget(collective_);
  CallTeam team(call_, job_, channel(),
                raced && decide(policy_, call_of_size(size)).action.bound.allows_loss());
  std::array<std::int64_t, 4> largest{std::int64_t(size), state.probe.take_missed() ? 1 : 0,
                                      raced && team.data_compressible() ? 1 : 0,
                                      size >= floor() && on_device() ? 1 : 0};
  team.agree_on_maximum(largest);
  const auto [agreed_size, missed, compressible, any_on_device] = largest;
  if (std::uint64_t(agreed_size) >= floor()) state.on_device = any_on_device != 0;
  if (needs_pairing(collective_) && !state.pairing) state.pairing = find_pairing(call_);
  std::uint64_t gap = missed != 0 ? 1 : longest_gap;
  if (!state.on_device && !path_by_policy(agreed_size)) {
    route_.turn = learner.begin_sampled(kind, call_of_size(agreed_size), compressible != 0, team);
    gap = std::min(gap, route_.turn.calls_to_next_sample);
    // Calls of other sizes may come between those of the race.
    if (route_.turn.trial != nullptr) state.probe.watch(8);
  }
  Learner::sample_again_after(route_.turn, state.probe.back_off(gap));
}

/// In Gatherv and Scatterv the root holds the race alone, and grants a path for some calls to each
/// rank with a large block. The others hear nothing.
void Selection::hear_from_root(RouteCache::Unsized& state) {
  const Edges raced = find_edges(call_, {}, [&](int peer, std::uint64_t bytes) {
    return peer != call_.user.rank &&
           !path_by_policy(size_by_edge(collective_, bytes, call_.user.size));
  });
  if (raced.empty()) return;
  if (call_.is_root) {
    CallTeam team(call_, job_, channel(), decision_.action.bound.allows_loss());
    route_.turn = cache_.learner().begin({collective_}, spec().call, team);
    countdowns_.race = route_.turn.settled;
  }
  std::vector<int> peers;
  std::vector<Grant*> expired;
  for (const Edge& edge : raced.sent.edges.empty() ? raced.received.edges : raced.sent.edges) {
    // A rank can be the root in one call and have the same peer as its root in the next.
    Grant& grant =
        state.grants[{call_.is_root ? edge.peer : ~edge.peer, size_class(edge.range.bytes)}];
    countdowns_.grants.push_back(&grant);
    if (--grant.calls_left > 0) continue;
    peers.push_back(edge.peer);
    expired.push_back(&grant);
  }
  std::array<std::int64_t, 2> note{std::int64_t(route_.turn.path),
                                   std::int64_t(route_.turn.calls_to_next_sample)};
  if (call_.is_root) {
    channel().transport().exchange_notes(peers, note, {}, {});
  } else {
    channel().transport().exchange_notes({}, {}, peers, note);
  }
  for (Grant* grant : expired) *grant = {Path(note[0]), note[1]};
}

Reason Selection::select_edges() {
  RouteCache::Unsized& state = cache_.unsized(collective_);
  const bool root_decides = must_not_synchronise(collective_);
  if (!root_decides) compare_edges(state);
  const std::uint64_t largest = call_.largest_edge_size();
  if (largest < floor()) return Reason::small;
  // Such a program receives into slots that are longer than their data, which natively works. Its
  // senders cannot see a large edge where we would.
  if (!call_.own_block_fits()) return Reason::invalid_argument;
  const Reason by_policy = decide_for(largest);
  if (root_decides ? context_.any_device_driver() : state.on_device) return Reason::device_memory;
  if (needs_pairing(collective_) && !state.pairing) return Reason::not_set_up;
  if (root_decides) hear_from_root(state);

  const auto path_by_race = [&](int peer, std::uint64_t bytes, std::uint64_t size) {
    if (!root_decides) {
      if (route_.turn.trial != nullptr) return route_.turn.path;
      return cache_.learner().winner({collective_}, size).value_or(Path::compressed);
    }
    if (peer == call_.user.rank) return Path::native;
    return state.grants.at({call_.is_root ? peer : ~peer, size_class(bytes)}).path;
  };
  // Edges often have one size, which is then judged once.
  std::uint64_t judged = 0;
  std::optional<Path> fixed;
  bool any_raced = false;
  bool any_compressed = false;
  const auto takes = [&](int peer, std::uint64_t bytes) {
    const std::uint64_t size = size_by_edge(collective_, bytes, call_.user.size);
    if (std::exchange(judged, size) != size) fixed = path_by_policy(size);
    const Path path = fixed ? *fixed : path_by_race(peer, bytes, size);
    any_raced = any_raced || !fixed;
    any_compressed = any_compressed || path == Path::compressed;
    return path != Path::native;
  };
  spec().edges =
      find_edges(call_, state.pairing ? std::span(*state.pairing) : std::span<int>(), takes);
  if (spec().edges.empty()) {
    if (by_policy != Reason::accelerated) return by_policy;
    if (!any_raced) return Reason::small;
    if (route_.turn.trial == nullptr) {
      countdowns_.probe = root_decides ? nullptr : &state.probe;
      cache_.native_calls().remember(call_, route_.rule, std::move(countdowns_));
    }
    return take_path(Path::native);
  }

  spec().call.bytes = call_.bytes;
  const Decision own = decide_for_sender(policy_, spec().call, decision_);
  route_.rule = own.rule;
  spec().action = own.accelerated() ? own.action : Action{};
  spec().action.chunk_bytes = edge_chunk_bytes(policy_, spec().call, job_.network());
  return take_path(any_compressed ? Path::compressed : Path::raw);
}

}  // namespace venturi
