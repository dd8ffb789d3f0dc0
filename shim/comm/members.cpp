#include "shim/comm/members.h"

#include <numeric>

#include "shim/comm/owned_group.h"
#include "shim/comm/rank_search.h"
#include "shim/implementation.h"

namespace venturi {
namespace {

std::optional<std::vector<int>> job_ranks_of(int (*group_of)(MPI_Comm, MPI_Group*), MPI_Comm comm,
                                             int size) {
  OwnedGroup group;
  OwnedGroup job;
  check_raised(group_of(comm, &group.handle));
  check_raised(PMPI_Comm_group(MPI_COMM_WORLD, &job.handle));
  std::vector<int> ranks(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  // A duplicate has its original's group.
  if (group.handle == job.handle) return ranks;
  if (!is_open_mpi()) {
    std::vector<int> in_job(size);
    check_raised(
        PMPI_Group_translate_ranks(group.handle, size, ranks.data(), job.handle, in_job.data()));
    return in_job;
  }
  int job_size = 0;
  check_raised(PMPI_Group_size(job.handle, &job_size));
  std::vector<int> window;
  return find_job_ranks(size, job_size, [&](int rank, int first, int count) -> std::optional<int> {
    window.resize(count);
    std::iota(window.begin(), window.end(), first);
    OwnedGroup candidates;
    int place = MPI_UNDEFINED;
    check_raised(PMPI_Group_incl(job.handle, count, window.data(), &candidates.handle));
    check_raised(PMPI_Group_translate_ranks(group.handle, 1, &rank, candidates.handle, &place));
    return place != MPI_UNDEFINED ? std::optional(first + place) : std::nullopt;
  });
}

}  // namespace

std::shared_ptr<const Members> Members::find(const Membership& user) {
  std::optional local = job_ranks_of(PMPI_Comm_group, user.comm, user.size);
  if (!local) return nullptr;
  const auto members = std::make_shared<Members>(Members{user, std::move(*local)});
  if (!user.inter) return members;

  const std::optional remote = job_ranks_of(PMPI_Comm_remote_group, user.comm, user.peers);
  if (!remote) return nullptr;
  std::vector<int>& all = members->job_ranks;
  const bool local_first = all.front() < remote->front();
  all.insert(local_first ? all.end() : all.begin(), remote->begin(), remote->end());
  members->first_local = local_first ? 0 : user.peers;
  members->first_peer = local_first ? user.size : 0;
  return members;
}

std::vector<Endpoint> Members::endpoints(int first_tag) const {
  std::vector<Endpoint> all;
  all.reserve(job_ranks.size());
  for (const int rank : job_ranks) all.push_back({rank, first_tag});
  return all;
}

}  // namespace venturi
