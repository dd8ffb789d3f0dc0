// One send: the policy's decision, the frame, and its row in the report.
#pragma once

#include "shim/requests/comm_state.h"
#include "shim/select/runtime.h"

namespace venturi::p2p {

class Send {
 public:
  /// Synchronous, buffered and ready sends stay native.
  enum class Kind : std::uint8_t { standard, other };

  /// Whether a send needs more than the native call.
  static bool needs_attention(const Message& message) {
    if (process.recording.load(std::memory_order_relaxed)) return true;
    return message.size() >= process.smallest_encoded.load(std::memory_order_relaxed);
  }

  explicit Send(const Message& message, Kind kind = Kind::standard);

  /// The user's type may have been freed since.
  [[nodiscard]] const Message& message() const { return message_; }

  /// Begins a send of what the buffer holds now. Empty if that is to travel natively.
  PooledBuffer encode();

  /// Counts the send that `encode` began.
  void finish();

 private:
  [[nodiscard]] PooledBuffer try_encoding(Action action);

  Message message_;
  /// Null for a send that is neither encoded nor counted.
  std::shared_ptr<const Configuration> configuration_;
  std::shared_ptr<CommState> comm_;
  Decision decision_;
  UserBuffer data_;
  CallRecord record_;
  Recorder::Clock::time_point start_;
};

}  // namespace venturi::p2p
