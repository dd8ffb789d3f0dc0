#include "shim/link/foreign.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "shim/errors.h"

#if MPI_VERSION < 4
// Open MPI 5 has sessions, and runs back ends that were built with the headers of version 4.
using MPI_Session = void*;
extern "C" {
[[gnu::visibility("default")]] int PMPI_Session_init(MPI_Info, MPI_Errhandler, MPI_Session*);
[[gnu::visibility("default")]] int PMPI_Session_finalize(MPI_Session*);
[[gnu::visibility("default")]] int PMPI_Group_from_session_pset(MPI_Session, const char*,
                                                                MPI_Group*);
}
#endif
#pragma weak PMPI_Session_init
#pragma weak PMPI_Session_finalize
#pragma weak PMPI_Group_from_session_pset

namespace venturi {
namespace {

/// The processes that were started with this one.
class OwnJob {
 public:
  OwnJob() {
    PMPI_Initialized(&has_world_);
    if (has_world_ != 0) {
      check_raised(PMPI_Comm_group(MPI_COMM_WORLD, &group_));
    } else {
      check(PMPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session_));
      check(PMPI_Group_from_session_pset(session_, "mpi://WORLD", &group_));
    }
  }
  ~OwnJob() {
    PMPI_Group_free(&group_);
    if (has_world_ == 0) PMPI_Session_finalize(&session_);
  }
  OwnJob(const OwnJob&) = delete;
  OwnJob& operator=(const OwnJob&) = delete;

  bool has_all(int (*group_of)(MPI_Comm, MPI_Group*), MPI_Comm comm, int size) const {
    std::vector<int> ranks(size);
    std::vector<int> in_job(size);
    std::iota(ranks.begin(), ranks.end(), 0);
    MPI_Group group = MPI_GROUP_NULL;
    check_raised(group_of(comm, &group));
    const int code = PMPI_Group_translate_ranks(group, size, ranks.data(), group_, in_job.data());
    PMPI_Group_free(&group);
    check_raised(code);
    return std::find(in_job.begin(), in_job.end(), MPI_UNDEFINED) == in_job.end();
  }

 private:
  int has_world_ = 0;
  MPI_Session session_{};
  MPI_Group group_ = MPI_GROUP_NULL;
};

}  // namespace

bool joins_other_jobs(const Membership& user) {
  if (user.comm == MPI_COMM_WORLD || user.all_ranks() == 1) return false;
  const OwnJob job;
  return !job.has_all(PMPI_Comm_group, user.comm, user.size) ||
         (user.inter && !job.has_all(PMPI_Comm_remote_group, user.comm, user.peers));
}

}  // namespace venturi
