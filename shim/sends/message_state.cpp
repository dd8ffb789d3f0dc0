#include "shim/sends/message_state.h"

#include "config/routing/learner.h"
#include "shim/comm/foreign.h"

namespace venturi::p2p {
namespace {

int translate_to_world(MPI_Group peers, int peer) {
  OwnedGroup world;
  check(PMPI_Comm_group(process.comm, &world.handle));
  int rank = MPI_UNDEFINED;
  check_raised(PMPI_Group_translate_ranks(peers, 1, &peer, world.handle, &rank));
  return rank;
}

}  // namespace

MessageState::MessageState(Communicator& communicator) : communicator_(communicator) {
  // Asked now, while the handle is valid.
  if (communicator.is_foreign() || user().comm == MPI_COMM_WORLD) return;
  check_raised(
      (user().inter ? PMPI_Comm_remote_group : PMPI_Comm_group)(user().comm, &peers_.handle));
}

std::shared_ptr<MessageState> MessageState::of(MPI_Comm comm) {
  if (comm == MPI_COMM_NULL || is_thread_communicator(comm)) return nullptr;
  Communicator* known = Communicator::find(comm);
  if ((known != nullptr ? known->user() : Membership::of(comm)).all_ranks() == 1) return nullptr;
  if (known == nullptr) known = &Communicator::of(comm);
  return {known->shared_from_this(), &known->state<MessageState>()};
}

std::shared_ptr<MessageState> MessageState::if_framed(MPI_Comm comm, int source) {
  if (!process.frames_allowed || source == MPI_PROC_NULL) return nullptr;
  std::shared_ptr state = of(comm);
  if (!state || state->communicator_.is_foreign()) return nullptr;
  return source == MPI_ANY_SOURCE || state->job_rank_if_framed(source) ? state : nullptr;
}

std::optional<int> MessageState::job_rank_of(int peer) {
  if (communicator_.is_foreign() || peer < 0 || peer >= user().peers) return std::nullopt;
  if (peers_.handle == MPI_GROUP_NULL) return peer;
  const std::lock_guard lock(mutex_);
  auto known = job_ranks_.find(peer);
  if (known == job_ranks_.end()) {
    known = job_ranks_.emplace(peer, translate_to_world(peers_.handle, peer)).first;
  }
  return known->second != MPI_UNDEFINED ? std::optional(known->second) : std::nullopt;
}

std::optional<int> MessageState::job_rank_if_framed(int peer) {
  const std::optional<int> rank = process.frames_allowed ? job_rank_of(peer) : std::nullopt;
  return rank && (process.frames_within_nodes || !(*process.on_this_node)[*rank]) ? rank
                                                                                  : std::nullopt;
}

std::optional<WireEnvelope> MessageState::envelope_if_announced(const MPI_Status& status) {
  const std::uint64_t length = bytes_in(status);
  const std::optional<int> peer =
      is_frame_length(length) ? job_rank_if_framed(status.MPI_SOURCE) : std::nullopt;
  return peer ? std::optional(WireEnvelope{*peer, status.MPI_TAG, length}) : std::nullopt;
}

Route MessageState::route(const std::shared_ptr<const Router>& router, const Call& call) {
  const std::lock_guard lock(mutex_);
  if (!routes_) routes_ = std::make_unique<RouteTable>(router);
  routes_->follow(router);
  return routes_->route(call);
}

bool MessageState::is_worth_encoding(std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  return tries_[size_class(bytes)].due();
}

void MessageState::note_encoding(std::uint64_t bytes, bool paid) {
  constexpr std::uint64_t most_between_tries = 64;
  const std::lock_guard lock(mutex_);
  Epoch& epoch = tries_[size_class(bytes)];
  if (paid) {
    // One failure alone says little, so the message after that is tried too.
    epoch.watch(2);
  } else {
    epoch.back_off(most_between_tries);
  }
}

}  // namespace venturi::p2p
