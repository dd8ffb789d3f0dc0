#include "shim/progress/failure_notices.h"

#include "shim/log.h"
#include "shim/progress/progress.h"
#include "shim/transport/tag_space.h"

namespace venturi::nonblocking {

void FailureNotices::begin_call(std::int64_t time) {
  running_ = time;
  failed_.erase(failed_.begin(), failed_.lower_bound(time));
}

void FailureNotices::announce(const Members& members) noexcept {
  const std::int64_t& time = sent_.emplace_back(running_);
  for (int member = 0; member < members.size(); ++member) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (member != members.rank() &&
        PMPI_Isend(&time, 1, MPI_INT64_T, members.job_ranks[member], TagSpace::notice_tag, comm_,
                   &request) == MPI_SUCCESS) {
      PMPI_Request_free(&request);
    }
  }
}

void FailureNotices::throw_if_failed_elsewhere() {
  while (receive()) failed_.insert(received_);
  if (has_failed_elsewhere()) throw MpiError(MPI_ERR_OTHER);
}

bool FailureNotices::receive() {
  if (request_ == MPI_REQUEST_NULL &&
      PMPI_Irecv(&received_, 1, MPI_INT64_T, MPI_ANY_SOURCE, TagSpace::notice_tag, comm_,
                 &request_) != MPI_SUCCESS) {
    return false;
  }
  bool done = false;
  return test(request_, done) == MPI_SUCCESS && done;
}

void FailureNotices::make_progress() const {
  // No rank sends itself a notice.
  int found = 0;
  PMPI_Iprobe(job_rank(), TagSpace::notice_tag, comm_, &found, MPI_STATUS_IGNORE);
}

void FailureNotices::close() {
  // MPIs warn of messages that are left over.
  while (receive()) {
  }
  if (request_ == MPI_REQUEST_NULL) return;
  PMPI_Cancel(&request_);
  PMPI_Wait(&request_, MPI_STATUS_IGNORE);
}

}  // namespace venturi::nonblocking
