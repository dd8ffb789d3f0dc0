#include "shim/comm/members.h"

#include <numeric>

namespace venturi::nonblocking {
namespace {

std::vector<int> job_ranks_of(int (*group_of)(MPI_Comm, MPI_Group*), MPI_Comm comm, int size) {
  std::vector<int> ranks(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  if (comm == MPI_COMM_WORLD) return ranks;
  std::vector<int> in_job = ranks;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group job = MPI_GROUP_NULL;
  check_raised(group_of(comm, &group));
  check_raised(PMPI_Comm_group(MPI_COMM_WORLD, &job));
  // Open MPI takes quadratic time to translate, but gives a duplicate its original's group.
  const int code = group == job
                       ? MPI_SUCCESS
                       : PMPI_Group_translate_ranks(group, size, ranks.data(), job, in_job.data());
  PMPI_Group_free(&group);
  PMPI_Group_free(&job);
  check_raised(code);
  return in_job;
}

}  // namespace

Members::Members(const Membership& membership)
    : user(membership), job_ranks(job_ranks_of(PMPI_Comm_group, user.comm, user.size)) {
  if (!user.inter) return;
  const std::vector<int> remote = job_ranks_of(PMPI_Comm_remote_group, user.comm, user.peers);
  const bool local_first = job_ranks.front() < remote.front();
  job_ranks.insert(local_first ? job_ranks.end() : job_ranks.begin(), remote.begin(), remote.end());
  first_local = local_first ? 0 : user.peers;
  first_peer = local_first ? user.size : 0;
}

}  // namespace venturi::nonblocking
