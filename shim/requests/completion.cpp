#include "shim/requests/completion.h"

#include <algorithm>
#include <climits>
#include <utility>

#include "shim/requests/lock.h"

namespace venturi::p2p {
namespace {

thread_local Completion* innermost = nullptr;

/// MPI would raise a generalized request's error on MPI_COMM_WORLD, so it is not told of any. The
/// status of a failed one has this plus the index of the failure for a source, until we correct it.
constexpr int first_failure_mark = INT_MIN;

}  // namespace

Completion::Completion(std::span<MPI_Request> requests, Effect effect)
    : requests_(requests),
      effect_(effect),
      persistent_(PersistentRequests::find_all(requests)),
      outer_(std::exchange(innermost, this)) {
  for (const auto& [index, request, entry] : persistent_) {
    if (entry->substitute != MPI_REQUEST_NULL) requests_[index] = entry->substitute;
  }
  Pending::poll_now_and_then();
}

Completion::~Completion() {
  innermost = outer_;
  if (effect_ == Effect::asks) return;
  for (const auto& [index, request, entry] : persistent_) {
    if (entry->substitute != MPI_REQUEST_NULL) {
      entry->substitute = std::exchange(requests_[index], request);
    } else if (requests_[index] == MPI_REQUEST_NULL) {
      // Open MPI frees one that has failed.
      PersistentRequests::remove(request, entry);
    }
  }
}

int Completion::wait(const std::function<int(int&)>& test, const std::function<int()>& wait) {
  while (!Pending::empty()) {
    int done = 0;
    const int result = test(done);
    if (result != MPI_SUCCESS || done != 0) return result;
    Pending::poll();
    Lock::let_others_in();
  }
  return wait();
}

void Completion::report(const GeneralizedRequest::Outcome& outcome, MPI_Status& status) {
  status = outcome.status;
  status.MPI_ERROR = MPI_SUCCESS;
  if (innermost == nullptr) return;
  innermost->met_ours_ = true;
  if (outcome.error == MPI_SUCCESS || innermost->effect_ == Effect::asks) return;
  status.MPI_SOURCE = first_failure_mark + static_cast<int>(innermost->failures_.size());
  innermost->failures_.push_back(outcome);
}

int Completion::take_error(MPI_Status& status) const {
  const auto index = static_cast<std::size_t>(std::int64_t{status.MPI_SOURCE} - first_failure_mark);
  if (index >= failures_.size()) return MPI_SUCCESS;
  status.MPI_SOURCE = failures_[index].status.MPI_SOURCE;
  return failures_[index].error;
}

int Completion::raise(int error) const {
  if (const auto& call_handler = failures_.front().raise) call_handler(error);
  return error;
}

int Completion::finish_one(int result, bool done, MPI_Status* status) {
  // The poll that completed a request of ours has also delivered all that came before it.
  if (done && !met_ours_) Pending::poll();
  if (!done || failures_.empty()) return result;
  if (status != MPI_STATUS_IGNORE) take_error(*status);
  return raise(failures_.front().error);
}

int Completion::finish_several(int result, bool done, MPI_Status* statuses, int count) {
  if (done) Pending::poll();
  if (!done || failures_.empty()) return result;
  for (MPI_Status& status : std::span(statuses, statuses != MPI_STATUSES_IGNORE ? count : 0)) {
    const int error = take_error(status);
    if (error != MPI_SUCCESS || result == MPI_SUCCESS) status.MPI_ERROR = error;
  }
  return result != MPI_SUCCESS ? result : raise(MPI_ERR_IN_STATUS);
}

int wait_for(MPI_Request* request, MPI_Status* status) {
  Completion completion({request, request != nullptr ? 1U : 0U}, Completion::Effect::completes);
  const int result = completion.wait([=](int& done) { return PMPI_Test(request, &done, status); },
                                     [=] { return PMPI_Wait(request, status); });
  return completion.finish_one(result, true, status);
}

}  // namespace venturi::p2p
