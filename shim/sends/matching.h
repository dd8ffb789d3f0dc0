// Probes. MPI would report a frame's length, so the size comes from the sender's announcement.
//
// Where that is ambiguous, the message is fetched to read its header. Until a receive matches it,
// it is then held here, and so are the older ones from its source, lest it overtake them. Every
// receive looks here first.
#pragma once

#include "shim/sends/message_state.h"

namespace venturi::p2p {

class Matching {
 public:
  /// Whether a receive can go to MPI without the lock and without looking here.
  [[nodiscard]] static bool is_idle() { return !process.threaded && !holds_any(); }
  [[nodiscard]] static bool holds_any() { return held_.load(std::memory_order_relaxed) > 0; }

  /// Under the lock: the oldest held message that matches.
  static std::optional<HeldMessage> take(MessageState& comm, int source, int tag);

  /// MPI_Iprobe; without `flag` it waits, and with `handle` it matches the message.
  static int probe(const std::shared_ptr<MessageState>& comm, int source, int tag, int* flag,
                   MPI_Message* handle, MPI_Status* status);

  struct Matched {
    std::shared_ptr<MessageState> comm;
    HeldMessage message;
    /// Of the message that lends its handle to a fetched one. MPICH 4.0 crashes if this is freed
    /// early.
    MPI_Request handle_sent = MPI_REQUEST_NULL;
  };

  /// The message behind a handle from `probe`, which is then used up. Nothing if it cannot be a
  /// frame, and is for MPI to receive.
  static std::optional<Matched> redeem(MPI_Message* handle);
  /// Keeps a message for `redeem`, and gives its handle.
  static MPI_Message keep(Matched matched);

 private:
  /// False if there is none, or its size is not known yet.
  static bool peek(MessageState& comm, int source, int tag, bool blocks, MPI_Status& status);
  static bool match(const std::shared_ptr<MessageState>& comm, const MPI_Status& found,
                    MPI_Message& handle);
  static bool hold_up_to(MessageState& comm, const MPI_Status& found);

  static inline std::atomic<std::size_t> held_;
};

}  // namespace venturi::p2p
