// Tells the receivers of a blocking call which of their edges we carry. The sender decides that,
// since a receive count may give only the room.
//
// A sender with a small block just makes the native call, so a receiver with a large room cannot
// simply wait for a note. Instead the two hold a lease: a range of calls in which the sender always
// sends one. Without a lease the edge is native. A sender that wants one then makes an offer, as a
// synchronous message before its native call, so the receiver has it when that call returns.
//
// The native call thus always has equal counts at both ends if the program's call had.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "shim/collectives/pairwise.h"
#include "shim/comm/channel.h"
#include "shim/transport/offer_listeners.h"

namespace venturi {

/// What a sender wants for one of its edges.
enum class Intent : std::uint8_t { leave_native, carry, ask_root };

/// For one collective on one communicator.
class Announcements {
 public:
  struct Result {
    Edges edges;
    /// The senders of received edges whose intent is `ask_root`.
    std::vector<int> askers;
  };

  /// No smaller call is accelerated than one of `floor` bytes.
  explicit Announcements(std::uint64_t floor) : floor_(floor) {}

  /// Every rank counts every call.
  void count_call() { ++call_; }
  [[nodiscard]] bool is_first_call() const { return call_ == 1; }
  /// If not, a call without large blocks needs no `exchange`.
  [[nodiscard]] bool any_lease() const { return always() || call_ <= last_leased_call_; }
  [[nodiscard]] bool may_carry_to(int peer) const { return holds(to_, peer); }

  /// Collective, and makes all ranks meet. All large edges then have a lease in this call.
  void lease_large_edges(const Invocation& call, Channel& channel);

  /// Before the native call, which must be followed by `accept_offers`.
  Result exchange(const Invocation& call, std::span<const int> pairing, MpiTransport& transport,
                  const std::function<Intent(int peer, std::uint64_t bytes)>& intent_for);
  [[nodiscard]] bool has_offered() const { return last_offer_ == call_; }
  [[nodiscard]] bool awaits_offers() const { return !listeners_.empty(); }
  void accept_offers();

 private:
  struct Lease {
    std::int64_t first_call = 0;
    std::int64_t last_call = 0;
    // Only the sender keeps these.
    std::int64_t last_wanted = 0;
    std::int64_t length = 4;
  };
  using Leases = std::map<int, Lease>;

  /// A policy without small calls needs no leases.
  [[nodiscard]] bool always() const { return floor_ == 1; }
  [[nodiscard]] bool holds(const Leases& leases, int peer) const;
  [[nodiscard]] bool has_ended(const Leases& leases, int peer) const;
  void extend(Lease& lease, std::int64_t last_call);
  /// Renews the lease, or offers one that begins with `first_call`.
  void want(const Invocation& call, const Edge& edge, std::int64_t first_call,
            std::vector<Note>& offers);
  void listen(const Invocation& call, const Edges::OneWay& received, MpiTransport& transport);

  std::uint64_t floor_;
  std::int64_t call_ = 0;
  std::int64_t last_leased_call_ = 0;
  std::int64_t last_offer_ = 0;
  /// By peer.
  Leases to_;
  Leases from_;
  OfferListeners listeners_;
};

}  // namespace venturi
