// What is kept for the nonblocking calls on one of the user's communicators. Calls in flight share
// its parts, so the communicator may be freed before they end.
#pragma once

#include "shim/collectives/pairwise.h"
#include "shim/comm/channel.h"
#include "shim/comm/error_handler.h"
#include "shim/progress/failure_notices.h"
#include "shim/progress/queue_link.h"
#include "shim/collectives/nonblocking/watched_call.h"
#include "config/routing/learner.h"

namespace venturi::nonblocking {

/// `find_pairing` as an operation, which stands in the queue before the calls that need its result.
class Pairing final : public WatchedOperation {
 public:
  /// Starts a nonblocking collective on the user's communicator.
  explicit Pairing(const Invocation& call);

  bool ready() noexcept override;
  void run(Order /*order*/) noexcept override {}

  /// Puts received edges into the order in which their senders have them.
  void sort(Edges::OneWay& received) const;

 private:
  OwnedArguments probe_;
  MPI_Request request_ = MPI_REQUEST_NULL;
};

struct CommunicatorState;

/// Only the worker may change it. It has tags of its own, so the messages that a failed call leaves
/// behind reach no other communicator's.
struct SharedChannel {
  /// Takes the state's `tags`.
  SharedChannel(const Job& job, CommunicatorState& state, Worker& worker,
                FailureNotices& failure_notices);

  /// Whether this rank knows the others' tags by now. Never waits.
  bool connect();

  std::shared_ptr<const Members> members;
  FailureNotices& notices;
  Channel channel;
  Learner learner;
  /// Of a call that broke off. The ranks then no longer count their messages alike.
  int failure = MPI_SUCCESS;

 private:
  /// Until it has told of the tags.
  std::shared_ptr<MpiAgreement> agreement_;
};

struct CommunicatorState {
  /// Sends nothing.
  CommunicatorState(const Job& job, const Membership& user);

  void on_delete() const {
    if (error_handler.use_count() > 1) error_handler->note_free();
  }

  std::shared_ptr<ErrorHandler> error_handler;
  /// Null if the communicator reaches into another job.
  std::shared_ptr<const Members> members;
  int nodes = 0;

  // Each of these is made by the first call that needs it.
  std::shared_ptr<SharedChannel> channel;
  std::shared_ptr<Queue> queue;
  std::array<std::shared_ptr<Pairing>, collectives.size()> pairings;

  // These come with `queue`, and go to `channel`. MPI_COMM_WORLD needs neither.
  std::shared_ptr<MpiAgreement> agreement;
  std::optional<TagSpace> tags;
};

}  // namespace venturi::nonblocking
