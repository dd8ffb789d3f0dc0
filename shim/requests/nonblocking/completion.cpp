#include "shim/requests/nonblocking/completion.h"

#include <algorithm>
#include <thread>

namespace venturi::nonblocking {

using namespace std::chrono_literals;

Completion::Completion(RequestTable& table, Worker& worker, std::span<MPI_Request> requests)
    : table_(table), worker_(worker), requests_(requests), found_(table.find(requests)) {
  for (const Found& found : found_) {
    if (found.entry->call) found.entry->call->claim_error();
  }
}

void Completion::sleep_until(const Found& ours) {
  const PendingCall& call = *ours.entry->call;
  while (!worker_.has_run(call)) {
    if (ProgressLeftToProgram::anywhere()) {
      int done = 0;
      PMPI_Request_get_status(ours.request, &done, MPI_STATUS_IGNORE);
      std::this_thread::yield();
    } else {
      // Not for long, since another thread may leave the progress to this one.
      worker_.wait_for(call, 10ms);
    }
  }
}

void Completion::sleep_until_any() {
  // Of a native request only MPI's Wait may ask: in MPICH 4.3 and 5 and in Intel MPI, Waitany skips
  // a persistent one that MPI_Request_get_status has found complete.
  if (found_.empty() || std::ssize(found_) + std::ranges::count(requests_, MPI_REQUEST_NULL) !=
                            std::ssize(requests_)) {
    return;
  }
  if (requests_.size() == 1 && found_.front().entry->call) return sleep_until(found_.front());
  const auto is_unfinished_call = [this](const Found& found) {
    return found.entry->call && !worker_.has_run(*found.entry->call);
  };
  while (std::ranges::all_of(found_, is_unfinished_call) && !ProgressLeftToProgram::anywhere()) {
    worker_.wait_for_any(100us);
  }
}

// Native requests come first, since some of them advance only in a call that is given them, as
// those of MPICH's MPI-IO do. Ours advance meanwhile.
int Completion::wait_all(Waitall native, MPI_Status* statuses) {
  std::vector<const Found*> ours;
  for (const Found& found : found_) {
    if (found.entry->call) ours.push_back(&found);
  }
  for (const Found* found : ours) requests_[found->index] = MPI_REQUEST_NULL;
  const int result = native(int(requests_.size()), requests_.data(), statuses);
  for (const Found* found : ours) requests_[found->index] = found->request;

  const bool ignored = statuses == MPI_STATUSES_IGNORE;
  for (const Found* found : ours) {
    MPI_Status* const status = ignored ? statuses : &statuses[found->index];
    if (result == MPI_SUCCESS) {
      sleep_until(*found);
      native(1, &requests_[found->index], status);
    } else if (!ignored && status != nullptr) {
      status->MPI_ERROR = MPI_ERR_PENDING;
    }
  }
  return finish_all(result, result == MPI_SUCCESS, statuses);
}

int Completion::finish_one(int result, int index) {
  if (found_.empty()) return result;
  return finish(result, false, 1, MPI_STATUSES_IGNORE,
                [index](std::size_t own) { return std::cmp_equal(own, index) ? 0 : -1; });
}

int Completion::finish_all(int result, bool completed, MPI_Status* statuses) {
  if (found_.empty()) return result;
  return finish(result, true, requests_.size(), statuses,
                [completed](std::size_t own) { return completed ? int(own) : -1; });
}

int Completion::finish_some(int result, std::span<const int> indices, MPI_Status* statuses) {
  if (found_.empty()) return result;
  return finish(result, true, indices.size(), statuses, [indices](std::size_t own) {
    const auto place = std::ranges::find(indices, int(own));
    return place == indices.end() ? -1 : int(place - indices.begin());
  });
}

int Completion::finish(int result, bool has_error_fields, std::size_t completed,
                       MPI_Status* statuses, const std::function<int(std::size_t)>& position_of) {
  const std::span fields(statuses, statuses == MPI_STATUSES_IGNORE ? 0 : completed);
  const PendingCall* to_raise_on = nullptr;
  int to_raise = MPI_SUCCESS;
  for (const Found& found : found_) {
    const int position = position_of(found.index);
    const bool freed = requests_[found.index] == MPI_REQUEST_NULL;
    if (freed) table_.forget(found);
    if (!freed && position < 0) continue;
    found.entry->progress = nullptr;
    if (!found.entry->call) continue;

    const PendingCall::Failure failure = found.entry->call->finish();
    if (failure.code == MPI_SUCCESS) continue;
    if (result == MPI_SUCCESS) {
      result = has_error_fields ? MPI_ERR_IN_STATUS : failure.code;
      for (MPI_Status& status : fields) status.MPI_ERROR = MPI_SUCCESS;
      if (!failure.raised) to_raise_on = found.entry->call.get();
      to_raise = failure.code;
    }
    if (position >= 0 && !fields.empty()) fields[position].MPI_ERROR = failure.code;
  }
  // Last, since a handler need not return.
  if (to_raise_on != nullptr) to_raise_on->error_handler().raise(to_raise);
  return result;
}

}  // namespace venturi::nonblocking
