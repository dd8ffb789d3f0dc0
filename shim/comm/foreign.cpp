#include "shim/comm/foreign.h"

/// Open MPI's count of the communicators that reach into another job.
extern "C" [[gnu::weak, gnu::visibility("default")]] int ompi_comm_num_dyncomm;

namespace venturi {
namespace {

struct OwnedGroup {
  OwnedGroup() = default;
  OwnedGroup(const OwnedGroup&) = delete;
  OwnedGroup& operator=(const OwnedGroup&) = delete;
  ~OwnedGroup() {
    if (handle != MPI_GROUP_NULL && handle != MPI_GROUP_EMPTY) PMPI_Group_free(&handle);
  }
  MPI_Group handle = MPI_GROUP_NULL;
};

bool has_outsiders(int (*group_of)(MPI_Comm, MPI_Group*), MPI_Comm comm) {
  OwnedGroup members;
  OwnedGroup job;
  OwnedGroup outsiders;
  check_raised(group_of(comm, &members.handle));
  check_raised(PMPI_Comm_group(MPI_COMM_WORLD, &job.handle));
  check_raised(PMPI_Group_difference(members.handle, job.handle, &outsiders.handle));
  int count = 0;
  check_raised(PMPI_Group_size(outsiders.handle, &count));
  return count > 0;
}

}  // namespace

bool joins_other_jobs(const Membership& user) {
  if (user.comm == MPI_COMM_WORLD) return false;
  // Comparing groups takes quadratic time in Open MPI, so only jobs that spawn or connect do it.
  if (&ompi_comm_num_dyncomm != nullptr && ompi_comm_num_dyncomm == 0) return false;
  return has_outsiders(PMPI_Comm_group, user.comm) ||
         (user.inter && has_outsiders(PMPI_Comm_remote_group, user.comm));
}

}  // namespace venturi
