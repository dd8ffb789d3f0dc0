#include "shim/sends/announcements.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>

#include "shim/errors.h"
#include "shim/requests/lock.h"
#include "shim/requests/pending_messages.h"
#include "shim/sends/process_state.h"

namespace venturi::p2p {
namespace {

/// The memory that frames may take at one receiver, beyond what messages would natively.
constexpr std::uint64_t longest_lead = std::uint64_t{8} << 20;
/// What MPI keeps for a message and its announcement while they are unreceived.
constexpr std::uint64_t overhead_bytes = 2048;

/// What a message may take at its receiver. MPI holds a long one back at its sender.
constexpr std::uint64_t lead_of(std::uint64_t length) {
  constexpr std::uint64_t held_back_bytes = std::uint64_t{512} << 10;
  return length < held_back_bytes ? length + overhead_bytes : 0;
}

struct Announcement {
  std::int64_t tag = 0;
  std::uint64_t length = 0;
  std::uint64_t size = 0;
  std::uint64_t received_bytes = 0;
};

struct Outbound final : PendingMessage {
  void finish(GeneralizedRequest::Outcome&, MPI_Request) noexcept override {}
  Announcement text;
};

struct Peer {
  /// By tag, length and size. A count is negative while a message is ahead of its announcement.
  using Key = std::tuple<int, std::uint64_t, std::uint64_t>;
  void count(const Key& key, int change) {
    const auto entry = unreceived.try_emplace(key).first;
    if ((entry->second += change) == 0) unreceived.erase(entry);
  }

  std::map<Key, int> unreceived;
  /// Totals of announced messages. The peer is known to have received `confirmed_bytes`.
  std::uint64_t received_bytes = 0;
  std::uint64_t sent_bytes = 0;
  std::uint64_t confirmed_bytes = 0;
  /// Since the lead was last used up.
  std::uint64_t largest_size = 0;
};

/// Only under the lock. Never destroyed: exit handlers may still communicate.
Peer& peer_of(int rank) {
  static auto* const all = new std::unordered_map<int, Peer>;
  return (*all)[rank];
}

/// False if none has arrived.
bool read_announcement(int source) {
  int there = 0;
  MPI_Message handle = MPI_MESSAGE_NULL;
  MPI_Status status;
  check(
      PMPI_Improbe(source, ProcessState::announcement_tag, process.comm, &there, &handle, &status));
  if (there == 0) return false;
  Announcement text;
  check(PMPI_Mrecv(&text, sizeof text, MPI_BYTE, &handle, MPI_STATUS_IGNORE));
  Peer& peer = peer_of(status.MPI_SOURCE);
  peer.count({static_cast<int>(text.tag), text.length, text.size}, 1);
  peer.confirmed_bytes = std::max(peer.confirmed_bytes, text.received_bytes);
  return true;
}

}  // namespace

void announce(const WireEnvelope& message, std::uint64_t size) {
  auto outbound = std::make_unique<Outbound>();
  const MessageLock lock;
  Peer& peer = peer_of(message.peer);
  peer.sent_bytes += lead_of(message.length);
  outbound->text = {message.tag, message.length, size, peer.received_bytes};
  MPI_Request request = MPI_REQUEST_NULL;
  int done = 0;
  check(PMPI_Isend(&outbound->text, sizeof(Announcement), MPI_BYTE, message.peer,
                   ProcessState::announcement_tag, process.comm, &request));
  check(PMPI_Test(&request, &done, MPI_STATUS_IGNORE));
  if (done == 0) PendingMessages::add(request, std::move(outbound));
}

std::optional<std::uint64_t> announced_size(const WireEnvelope& message) {
  const MessageLock lock;
  while (read_announcement(message.peer)) {
  }
  const auto& unreceived = peer_of(message.peer).unreceived;
  const auto first = unreceived.lower_bound({message.tag, message.length, 0});
  const auto end = unreceived.upper_bound({message.tag, message.length, UINT64_MAX});
  if (first == end || std::next(first) != end || first->second < 0) return std::nullopt;
  return std::get<2>(first->first);
}

void retire_announcement(const WireEnvelope& message, std::uint64_t size) {
  const MessageLock lock;
  Peer& peer = peer_of(message.peer);
  const Peer::Key key{message.tag, message.length, size};
  peer.received_bytes += lead_of(message.length);
  peer.count(key, -1);
  const auto is_awaited = [&] {
    const auto entry = peer.unreceived.find(key);
    return entry != peer.unreceived.end() && entry->second < 0;
  };
  while (is_awaited() && read_announcement(message.peer)) {
  }
}

bool lead_is_used_up(int peer_rank, std::uint64_t size) {
  const MessageLock lock;
  Peer& peer = peer_of(peer_rank);
  peer.largest_size = std::max(peer.largest_size, size);
  // Among messages of several sizes, perhaps only the largest natively wait for their receiver.
  const std::uint64_t allowed = size == peer.largest_size ? longest_lead : 2 * longest_lead;
  if (peer.sent_bytes < peer.confirmed_bytes + allowed) return false;
  peer.confirmed_bytes = peer.sent_bytes;
  peer.largest_size = 0;
  return true;
}

void discard_announcements() {
  const MessageLock lock;
  while (read_announcement(MPI_ANY_SOURCE)) {
  }
}

}  // namespace venturi::p2p
