#include "shim/collectives/blocking/announcements.h"

#include <algorithm>

namespace venturi {
namespace {

std::uint64_t size_of(const Invocation& call, const Edge& edge) {
  return size_by_edge(call.collective(), edge.range.bytes, call.user.size);
}

constexpr std::int64_t longest_over_shortest = 16;

/// A lease costs each small call a note, so only a large edge pays for a long one.
std::int64_t shortest_lease(std::uint64_t size, std::uint64_t floor) {
  return std::int64_t(std::clamp<std::uint64_t>(size / floor, 1, 64));
}

}  // namespace

bool Announcements::holds(const Leases& leases, int peer) const {
  const auto found = leases.find(peer);
  return always() || (found != leases.end() && found->second.first_call <= call_ &&
                      call_ <= found->second.last_call);
}

/// A sender may be some calls ahead, so a lease that does not hold may also be yet to begin.
bool Announcements::has_ended(const Leases& leases, int peer) const {
  const auto found = leases.find(peer);
  return !always() && (found == leases.end() || found->second.last_call < call_);
}

void Announcements::extend(Lease& lease, std::int64_t last_call) {
  lease.last_call = std::max(lease.last_call, last_call);
  last_leased_call_ = std::max(last_leased_call_, last_call);
}

void Announcements::want(const Invocation& call, const Edge& edge, std::int64_t first_call,
                         std::vector<Note>& offers) {
  if (always()) return;
  const bool is_new = has_ended(to_, edge.peer);
  Lease& lease = to_[edge.peer];
  // Small calls between two large ones should not end the lease the next time.
  const std::int64_t gap = call_ - lease.last_wanted;
  const std::int64_t shortest = shortest_lease(size_of(call, edge), floor_);
  const bool bridges_gap = lease.last_wanted > 0 && gap <= longest_over_shortest * shortest;
  lease.length = std::max({lease.length, shortest, bridges_gap ? gap : 0});
  lease.last_wanted = call_;
  if (is_new) {
    lease.first_call = first_call;
    last_offer_ = call_;
    offers.push_back({edge.peer, {first_call, call_ + lease.length}});
  }
  // The receiver learns of a later end from this call's note, and only from that.
  if (is_new || first_call > call_) extend(lease, call_ + lease.length);
}

void Announcements::listen(const Invocation& call, const Edges::OneWay& received,
                           MpiTransport& transport) {
  std::vector<int> peers;
  for (const Edge& edge : received.edges) {
    if (size_of(call, edge) >= floor_ && has_ended(from_, edge.peer)) peers.push_back(edge.peer);
  }
  std::ranges::sort(peers);
  peers.erase(std::unique(peers.begin(), peers.end()), peers.end());
  listeners_.open(transport, peers);
}

void Announcements::accept_offers() {
  for (const Note& offer : listeners_.close()) {
    Lease& lease = from_[offer.peer];
    lease.first_call = offer.words[0];
    extend(lease, offer.words[1]);
  }
}

void Announcements::lease_large_edges(const Invocation& call, Channel& channel) {
  if (always()) return;
  const Edges all = all_edges(call, {});
  listen(call, all.received, channel.transport());
  std::vector<Note> offers;
  for (const Edge& edge : all.sent.edges) {
    if (size_of(call, edge) >= floor_) want(call, edge, call_, offers);
  }
  channel.transport().exchange_edge_notes({}, {}, offers);
  std::int64_t barrier = 0;
  channel.agree_on_maximum(nullptr, {&barrier, 1});
  accept_offers();
}

// A note holds the edge's bytes, or zero if it is native and their negative to ask the root, and
// then the lease's last call.
Announcements::Result Announcements::exchange(
    const Invocation& call, std::span<const int> pairing, MpiTransport& transport,
    const std::function<Intent(int, std::uint64_t)>& intent_for) {
  const Edges all = all_edges(call, pairing);
  listen(call, all.received, transport);

  Result result;
  std::vector<Note> told;
  std::vector<Note> offers;
  for (std::size_t i = 0; i < all.sent.edges.size(); ++i) {
    const Edge& edge = all.sent.edges[i];
    const auto bytes = std::int64_t(edge.range.bytes);
    const Intent intent = bytes > 0 ? intent_for(edge.peer, bytes) : Intent::leave_native;
    const bool wanted = intent != Intent::leave_native;
    if (wanted) want(call, edge, call_ + 1, offers);
    if (!holds(to_, edge.peer)) continue;
    Note& note = told.emplace_back(Note{edge.peer});
    if (!wanted) continue;
    note.words = {intent == Intent::ask_root ? -bytes : bytes, to_[edge.peer].last_call};
    result.edges.sent.add(edge, all.sent.blocks[i]);
  }

  Edges::OneWay leased;
  std::vector<Note> heard;
  for (std::size_t i = 0; i < all.received.edges.size(); ++i) {
    if (!holds(from_, all.received.edges[i].peer)) continue;
    leased.add(all.received.edges[i], all.received.blocks[i]);
    heard.push_back({all.received.edges[i].peer});
  }
  transport.exchange_edge_notes(told, heard, offers);
  for (std::size_t i = 0; i < heard.size(); ++i) {
    const auto [bytes, last_call] = heard[i].words;
    if (bytes == 0) continue;
    extend(from_[heard[i].peer], last_call);
    if (bytes < 0) result.askers.push_back(heard[i].peer);
    result.edges.received.add(filled_part(leased.edges[i], std::abs(bytes)), leased.blocks[i]);
  }
  return result;
}

}  // namespace venturi
