#include "shim/comm/foreign.h"

#include "shim/comm/owned_group.h"

/// Open MPI's count of the communicators that reach into another job.
extern "C" [[gnu::weak, gnu::visibility("default")]] int ompi_comm_num_dyncomm;
/// In MPICH since 4.2, and so perhaps in the running MPI but not in our headers.
// NOLINTNEXTLINE(readability-identifier-naming,readability-redundant-declaration)
extern "C" [[gnu::weak, gnu::visibility("default")]] int PMPIX_Comm_test_threadcomm(MPI_Comm, int*);

namespace venturi {
namespace {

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

bool is_thread_communicator(MPI_Comm comm) {
  if (PMPIX_Comm_test_threadcomm == nullptr || comm == MPI_COMM_WORLD || comm == MPI_COMM_NULL) {
    return false;
  }
  int answer = 0;
  return PMPIX_Comm_test_threadcomm(comm, &answer) == MPI_SUCCESS && answer != 0;
}

bool joins_other_jobs(const Membership& user) {
  if (user.comm == MPI_COMM_WORLD) return false;
  // Comparing groups takes quadratic time in Open MPI, so only jobs that spawn or connect do it.
  if (&ompi_comm_num_dyncomm != nullptr && ompi_comm_num_dyncomm == 0) return false;
  return has_outsiders(PMPI_Comm_group, user.comm) ||
         (user.inter && has_outsiders(PMPI_Comm_remote_group, user.comm));
}

}  // namespace venturi
