// A receive whose message may turn out to be a frame.
#pragma once

#include <mutex>

#include "shim/requests/message.h"

namespace venturi::p2p {

class Receive {
 public:
  explicit Receive(UserBuffer destination) : destination_(std::move(destination)) {}

  /// What to give MPI in place of `message`, the user's own description of this receive.
  Message to_post(const Message& message);

  /// The next message arrives in `held`, or without that where it was posted.
  void expect(PooledBuffer held = {});

  /// Once MPI has completed it: puts the data in place, the first time, and corrects the status.
  /// Gives an error that MPI did not see, which is yet to be raised.
  int finish(MPI_Status& status, bool failed);

 private:
  /// The size of the message, if MPI has reported another.
  std::optional<std::uint64_t> deliver(const MPI_Status& status, bool failed);
  std::uint64_t decode(ConstBytes frame, std::uint64_t message_bytes);

  UserBuffer destination_;
  PooledBuffer staging_;
  PooledBuffer held_;
  /// Several threads may ask for a request's status.
  std::mutex mutex_;
  bool delivered_ = false;
  std::optional<std::uint64_t> true_size_;
  int error_ = MPI_SUCCESS;
};

}  // namespace venturi::p2p
