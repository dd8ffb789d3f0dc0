#include "shim/sends/message_state.h"

#include <string>

#include "shim/comm/attribute.h"
#include "shim/comm/foreign.h"
#include "shim/log.h"

namespace venturi::p2p {
namespace {

int translate_to_world(MPI_Group peers, int peer) {
  MPI_Group world = MPI_GROUP_NULL;
  check(PMPI_Comm_group(process.comm, &world));
  int rank = MPI_UNDEFINED;
  const int result = PMPI_Group_translate_ranks(peers, 1, &peer, world, &rank);
  PMPI_Group_free(&world);
  check_raised(result);
  return rank;
}

}  // namespace

struct CommState::Owner {
  explicit Owner(MPI_Comm comm) : state(std::make_shared<CommState>(comm)) {}
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;

  ~Owner() { state->freed_ = true; }

  void on_delete() const {
    if (state.use_count() > 1 && state->user_.comm != MPI_COMM_WORLD) {
      state->errors_were_fatal_ = state->errors_are_fatal();
    }
  }

  std::shared_ptr<CommState> state;
};

CommState::CommState(MPI_Comm comm)
    : user_(Membership::of(comm)), foreign_(joins_other_jobs(user_)) {
  if (comm == MPI_COMM_WORLD) return;
  check_raised((user_.inter ? PMPI_Comm_remote_group : PMPI_Comm_group)(comm, &peers_));
}

CommState::~CommState() {
  if (peers_ != MPI_GROUP_NULL) PMPI_Group_free(&peers_);
}

std::shared_ptr<CommState> CommState::of(MPI_Comm comm) {
  if (comm == MPI_COMM_NULL || is_thread_communicator(comm)) return nullptr;
  if (const Owner* known = Attribute<Owner>::find(comm)) return known->state;
  if (Membership::of(comm).all_ranks() == 1) return nullptr;
  // Unlike collectives, sends may come from two threads at once.
  static std::recursive_mutex making;
  const std::lock_guard lock(making);
  return Attribute<Owner>::get(comm, comm).state;
}

std::shared_ptr<CommState> CommState::if_framed(MPI_Comm comm, int source) {
  if (!process.frames_allowed || source == MPI_PROC_NULL) return nullptr;
  std::shared_ptr state = of(comm);
  if (!state || state->foreign_) return nullptr;
  return source == MPI_ANY_SOURCE || state->job_rank_if_framed(source) ? state : nullptr;
}

std::optional<int> CommState::job_rank_of(int peer) {
  if (foreign_ || peer < 0 || peer >= user_.peers) return std::nullopt;
  if (peers_ == MPI_GROUP_NULL) return peer;
  const std::lock_guard lock(mutex_);
  auto known = job_ranks_.find(peer);
  if (known == job_ranks_.end()) {
    known = job_ranks_.emplace(peer, translate_to_world(peers_, peer)).first;
  }
  return known->second != MPI_UNDEFINED ? std::optional(known->second) : std::nullopt;
}

std::optional<int> CommState::job_rank_if_framed(int peer) {
  const std::optional<int> rank = process.frames_allowed ? job_rank_of(peer) : std::nullopt;
  return rank && (process.frames_within_nodes || !(*process.on_this_node)[*rank]) ? rank
                                                                                  : std::nullopt;
}

std::optional<WireEnvelope> CommState::envelope_if_announced(const MPI_Status& status) {
  const std::uint64_t length = bytes_in(status);
  const std::optional<int> peer =
      is_frame_length(length) ? job_rank_if_framed(status.MPI_SOURCE) : std::nullopt;
  return peer ? std::optional(WireEnvelope{*peer, status.MPI_TAG, length}) : std::nullopt;
}

bool CommState::errors_are_fatal() const {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  if (freed_ || PMPI_Comm_get_errhandler(user_.comm, &handler) != MPI_SUCCESS)
    return errors_were_fatal_;
  const bool fatal = handler == MPI_ERRORS_ARE_FATAL;
  PMPI_Errhandler_free(&handler);
  return fatal;
}

int CommState::raise(int error) const {
  if (!freed_) {
    PMPI_Comm_call_errhandler(user_.comm, error);
  } else if (errors_were_fatal_) {
    std::array<char, MPI_MAX_ERROR_STRING + 1> text{};
    int length = 0;
    PMPI_Error_string(error, text.data(), &length);
    stop_job(std::string("a receive on a freed communicator failed: ") + text.data());
  }
  return error;
}

}  // namespace venturi::p2p
