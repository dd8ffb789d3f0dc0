// Probes. MPI would report a frame's size, so a message that has the length of a frame is fetched
// to learn its true one. Unless the probe matches it, it is then held here, and so are the older
// ones from its source, lest it overtake them. Every receive looks here first.
#pragma once

#include "shim/requests/comm_state.h"

namespace venturi::p2p {

/// Makes one step of looking at the held messages and asking MPI. Never held while blocking.
class MatchingLock {
 public:
  MatchingLock();

 private:
  std::unique_lock<std::recursive_mutex> lock_;
};

class Matching {
 public:
  /// Whether a receive can go to MPI without the lock and without looking here.
  [[nodiscard]] static bool is_idle() {
    return !process.threaded && held_.load(std::memory_order_relaxed) == 0;
  }

  /// Under the lock: the oldest held message that matches, already on its way.
  static std::optional<HeldMessage> take(CommState& comm, int source, int tag);
  /// As above, for a receive that has not looked its communicator up.
  static std::optional<HeldMessage> take(const Message& receive);

  /// MPI_Iprobe; without `flag` it waits, and with `handle` it matches the message.
  static int probe(const Message& wanted, int* flag, MPI_Message* handle, MPI_Status* status);

  struct Matched {
    std::shared_ptr<CommState> comm;
    HeldMessage message;
    /// Of the message that lends its handle. MPICH 4.0 crashes if this is freed early.
    MPI_Request handle_sent;
  };

  /// The message behind a handle from `probe`, which is then used up. Nothing if the handle is
  /// that of an ordinary message, for MPI to receive.
  static std::optional<Matched> redeem(MPI_Message* handle);

 private:
  enum class Finding : std::uint8_t { none, arriving, message };

  static Finding peek(const Message& wanted, bool blocks, MPI_Status& status);
  static Finding match(const Message& wanted, bool blocks, MPI_Message& handle, MPI_Status& status);
  static std::optional<HeldMessage> release(CommState& comm, int source, int tag);
  static bool hold_up_to(CommState& comm, const MPI_Status& found);

  static inline std::atomic<std::size_t> held_;
};

}  // namespace venturi::p2p
