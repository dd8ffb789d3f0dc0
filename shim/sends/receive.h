// A receive whose message may turn out to be a frame.
//
// MPI receives into memory of ours, so the program's buffer only ever holds the program's values.
// No frame is longer than `longest_frame`, so what comes after that goes straight to the buffer.
#pragma once

#include "shim/datatype/byte_type.h"
#include "shim/sends/message_state.h"

namespace venturi::p2p {

class Receive {
 public:
  Receive(UserBuffer destination, std::shared_ptr<MessageState> comm)
      : destination_(std::move(destination)), comm_(std::move(comm)) {}

  /// Takes the memory with which a frame can be decoded when there is no other. False if even that
  /// is not there.
  static bool reserve_memory();

  [[nodiscard]] const std::shared_ptr<MessageState>& comm() const { return comm_; }

  /// What to give MPI in place of `message`, the program's own description of this receive.
  const Message& to_post(const Message& message);

  /// Once MPI has completed it: puts the data in place and corrects the status. The message is in
  /// `fetched` if a probe has received it. Gives an error that MPI did not see, yet to be raised.
  int finish(MPI_Status& status, bool failed, ConstBytes fetched = {}) noexcept;

 private:
  bool stage(std::uint64_t head_bytes, Message& posted);
  /// Gives the size of the message.
  std::uint64_t deliver(ConstBytes arrived, const FrameIdentity& identity);
  std::uint64_t deliver_in_place(const FrameIdentity& identity);

  UserBuffer destination_;
  std::shared_ptr<MessageState> comm_;
  std::optional<Message> posted_;
  /// Receives the first bytes of the message. Empty only if memory has run out.
  PooledBuffer head_;
  /// The last byte of `head_` is received one place further on.
  bool has_gap_ = false;
  std::unique_ptr<ByteType> type_;
};

}  // namespace venturi::p2p
