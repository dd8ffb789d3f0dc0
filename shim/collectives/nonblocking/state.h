// What is kept for the nonblocking calls on one of the program's communicators. Calls in flight
// share its parts, so the communicator may be freed before they end.
#pragma once

#include "config/routing/learner.h"
#include "config/routing/route_table.h"
#include "shim/collectives/agreed_sizes.h"
#include "shim/collectives/nonblocking/watched_call.h"
#include "shim/collectives/pairwise.h"
#include "shim/comm/channel.h"
#include "shim/comm/communicator.h"
#include "shim/progress/queue_link.h"
#include "shim/progress/service.h"

namespace venturi::nonblocking {

/// `find_pairing` for the worker. It stands in the queue before the calls that need its result.
class Pairing final : public WatchedCall {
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

struct NonblockingState;

/// Only the worker may change it. It has tags of its own, so the messages that a failed call leaves
/// behind reach no other communicator's.
struct NonblockingChannel {
  /// Takes the state's `tags`.
  NonblockingChannel(const Job& job, NonblockingState& state, Service& service);

  /// Whether this rank knows the others' tags by now. Never waits.
  bool connect();

  std::shared_ptr<const Members> members;
  FailureNotices& notices;
  Channel channel;
  Learner learner;
  MergeForecast forecast;
  /// Of a call that broke off. The ranks then no longer count their messages alike.
  int failure = MPI_SUCCESS;

 private:
  /// Kept until its set-up has brought the other ranks' tags.
  std::shared_ptr<QueueLink> link_;
};

struct NonblockingState {
  static constexpr Form form = Form::nonblocking;

  NonblockingState(const Communicator& communicator, std::shared_ptr<const Router> router)
      : routes(std::move(router)), error_handler(communicator.error_handler()) {}

  RouteTable routes;
  /// Weak, since the communicator tells by the handler's owners whether calls are pending.
  std::weak_ptr<const ErrorHandler> error_handler;

  // Each of these is made by the first call that needs it.
  std::shared_ptr<const Members> members;
  std::shared_ptr<NonblockingChannel> channel;
  std::shared_ptr<Queue> queue;
  std::array<std::shared_ptr<Pairing>, collectives.size()> pairings;

  // These come with `queue`, and go to `channel`. MPI_COMM_WORLD needs neither.
  std::shared_ptr<QueueLink> link;
  std::optional<TagSpace> tags;
};

}  // namespace venturi::nonblocking
