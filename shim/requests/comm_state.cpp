#include "shim/requests/comm_state.h"

#include <string>

#include "shim/comm/attribute.h"
#include "shim/comm/foreign.h"
#include "shim/log.h"

namespace venturi::p2p {
namespace {

int translate_to_world(const Membership& user, int peer) {
  MPI_Group peers = MPI_GROUP_NULL;
  MPI_Group world = MPI_GROUP_NULL;
  check_raised((user.inter ? PMPI_Comm_remote_group : PMPI_Comm_group)(user.comm, &peers));
  check_raised(PMPI_Comm_group(MPI_COMM_WORLD, &world));
  int rank = MPI_UNDEFINED;
  const int result = PMPI_Group_translate_ranks(peers, 1, &peer, world, &rank);
  PMPI_Group_free(&peers);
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
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    if (state.use_count() > 1 && state->user_.comm != MPI_COMM_WORLD &&
        PMPI_Comm_get_errhandler(state->user_.comm, &handler) == MPI_SUCCESS) {
      state->errors_are_fatal_ = handler == MPI_ERRORS_ARE_FATAL;
      PMPI_Errhandler_free(&handler);
    }
  }

  std::shared_ptr<CommState> state;
};

std::shared_ptr<CommState> CommState::of(MPI_Comm comm) {
  if (comm == MPI_COMM_NULL) return nullptr;
  if (const Owner* known = Attribute<Owner>::find(comm)) return known->state;
  if (Membership::of(comm).all_ranks() == 1) return nullptr;
  // Unlike collectives, sends may come from two threads at once.
  static std::recursive_mutex making;
  const std::lock_guard lock(making);
  return Attribute<Owner>::get(comm, comm).state;
}

std::optional<int> CommState::job_rank_of(int peer) {
  if (user_.comm == MPI_COMM_WORLD) return peer;
  const std::lock_guard lock(mutex_);
  if (!foreign_) foreign_ = joins_other_jobs(user_);
  if (*foreign_) return std::nullopt;
  auto known = job_ranks_.find(peer);
  if (known == job_ranks_.end()) {
    known = job_ranks_.emplace(peer, translate_to_world(user_, peer)).first;
  }
  return known->second != MPI_UNDEFINED ? std::optional(known->second) : std::nullopt;
}

int CommState::raise(int error) const {
  if (!freed_) {
    PMPI_Comm_call_errhandler(user_.comm, error);
  } else if (errors_are_fatal_) {
    std::array<char, MPI_MAX_ERROR_STRING + 1> text{};
    int length = 0;
    PMPI_Error_string(error, text.data(), &length);
    stop_job(std::string("a receive on a freed communicator failed: ") + text.data());
  }
  return error;
}

}  // namespace venturi::p2p
