// What is kept for the nonblocking calls on one of the user's communicators. Calls in flight share
// its parts, so the communicator may be freed before they end.
#pragma once

#include "shim/collectives/pairwise.h"
#include "shim/comm/channel.h"
#include "shim/requests/nonblocking/mpi_agreement.h"
#include "shim/select/learner.h"

namespace venturi::nonblocking {

/// `find_pairing` as an operation, which stands in the queue before the calls that need its result.
class Pairing final : public Operation {
 public:
  /// Starts a nonblocking collective on the user's communicator.
  explicit Pairing(const Invocation& call);

  bool ready() noexcept override;
  void run() noexcept override {}

  /// Puts received edges into the order in which their senders have them.
  void sort(Edges::OneWay& received) const;

 private:
  OwnedArguments probe_;
  MPI_Request request_ = MPI_REQUEST_NULL;
};

/// Only the worker may change it. All channels share their tags, as no two calls run at once.
struct SharedChannel {
  SharedChannel(const Job& job, const Members& members, Worker& worker);

  Channel channel;
  Learner learner;
};

struct CommunicatorState {
  /// Sends nothing.
  CommunicatorState(const Job& job, const Membership& user);

  /// Null if the communicator reaches into another job.
  std::shared_ptr<const Members> members;
  int nodes = 0;

  // Each of these is made by the first call that needs it.
  std::shared_ptr<SharedChannel> channel;
  std::shared_ptr<Queue> queue;
  std::array<std::shared_ptr<Pairing>, collectives.size()> pairings;
};

}  // namespace venturi::nonblocking
