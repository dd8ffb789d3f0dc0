// What is kept for the sends and receives on one of the program's communicators. Whoever shares it
// also keeps the Communicator, since requests may outlive the handle.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <unordered_map>

#include "config/routing/epoch.h"
#include "config/routing/route_table.h"
#include "shim/comm/communicator.h"
#include "shim/comm/owned_group.h"
#include "shim/sends/announcements.h"
#include "shim/sends/held_message.h"

namespace venturi::p2p {

class MessageState {
 public:
  static constexpr Form form = Form::send;

  /// Null where no frame can travel: on MPI_COMM_NULL, within a single rank, and between threads.
  static std::shared_ptr<MessageState> of(MPI_Comm comm);

  /// Null unless a frame may come from `source`, which may be a wildcard.
  static std::shared_ptr<MessageState> if_framed(MPI_Comm comm, int source);

  explicit MessageState(Communicator& communicator);

  [[nodiscard]] const Membership& user() const { return communicator_.user(); }
  [[nodiscard]] const std::shared_ptr<ErrorHandler>& error_handler() const {
    return communicator_.error_handler();
  }

  /// The peer's rank in MPI_COMM_WORLD, or nothing if the communicator reaches into another job.
  std::optional<int> job_rank_of(int peer);
  /// The same, but only if frames may travel between it and this rank. Both of them agree on that.
  std::optional<int> job_rank_if_framed(int peer);
  /// Nothing unless the sender of the message with this status has announced it.
  std::optional<WireEnvelope> envelope_if_announced(const MPI_Status& status);

  [[nodiscard]] Route route(const std::shared_ptr<const Router>& router, const Call& call);

  /// Spares the encoder the messages that will probably not shrink, as those of their size did not.
  [[nodiscard]] bool is_worth_encoding(std::uint64_t bytes);
  void note_encoding(std::uint64_t bytes, bool paid);

  /// Only under the `MessageLock`. For each source these are older than all that MPI still holds.
  std::list<HeldMessage>& held() { return held_; }

 private:
  Communicator& communicator_;
  /// Kept, since a receive may end after the communicator. Null for MPI_COMM_WORLD.
  OwnedGroup peers_;

  /// Guards the next three.
  std::mutex mutex_;
  std::unordered_map<int, int> job_ranks_;
  std::unique_ptr<RouteTable> routes_;
  /// By size class.
  std::map<int, Epoch> tries_;

  std::list<HeldMessage> held_;
};

}  // namespace venturi::p2p
