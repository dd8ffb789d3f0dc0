// One send: the policy's decision, the frame, and its row in the report.
#pragma once

#include "shim/datatype/byte_type.h"
#include "shim/runtime/runtime.h"
#include "shim/sends/message_state.h"

namespace venturi::p2p {

/// What goes to MPI for one send.
struct Outgoing {
  Message message;
  /// MPI is to wait for the receiver, even if the frame is short.
  bool synchronous = false;
  /// Empty if it is the program's own buffer that travels.
  PooledBuffer bytes;
  std::unique_ptr<ByteType> padded_type;
  /// Its part of the memory that frames in flight may take.
  std::shared_ptr<void> share;
};

class Send {
 public:
  /// Synchronous, buffered and ready sends are `other`, and stay native.
  enum class Kind : std::uint8_t { blocking, nonblocking, other };

  /// Whether a send needs more than the native call.
  static bool needs_attention(const Message& message) {
    if (process.recording.load(std::memory_order_relaxed)) return true;
    const std::uint64_t size = message.size().value_or(0);
    return size >= process.smallest_encoded.load(std::memory_order_relaxed) ||
           (is_frame_length(size) && process.frames_allowed);
  }

  /// In the call by which the program makes the send, since that gives its site.
  Send(const Message& message, Kind kind);

  /// Begins a send of what the buffer holds now. The program's type may have been freed since.
  Outgoing begin();
  /// Counts the send that `begin` began.
  void finish();

 private:
  void encode(Outgoing& outgoing);
  [[nodiscard]] PooledBuffer try_encoding(const Action& action, std::uint64_t most_bytes);
  void hold_back(Outgoing& outgoing) const;

  Message message_;
  Kind kind_;
  /// Null for a send that is neither encoded, announced nor counted.
  std::shared_ptr<const Configuration> configuration_;
  std::shared_ptr<MessageState> comm_;
  /// The receiver's rank in MPI_COMM_WORLD, if it takes frames from this rank.
  std::optional<int> framed_peer_;
  Route route_;
  Allowance allowance_;
  UserBuffer data_;
  Recorder::Entry record_;
  Recorder::Clock::time_point start_;
};

}  // namespace venturi::p2p
