#include "shim/requests/nonblocking/request_table.h"

#include "shim/log.h"

namespace venturi::nonblocking {

struct RequestTable::Generalized {
  static int query(void* state, MPI_Status* status) {
    status->MPI_SOURCE = MPI_ANY_SOURCE;
    status->MPI_TAG = MPI_ANY_TAG;
    PMPI_Status_set_elements(status, MPI_BYTE, 0);
    PMPI_Status_set_cancelled(status, 0);
    const int error = static_cast<Generalized*>(state)->call->unclaimed_error();
    // Open MPI reads the error from here, and MPICH from the result.
    if (error != MPI_SUCCESS) status->MPI_ERROR = error;
    return error;
  }

  static int release(void* state) {
    const std::unique_ptr<Generalized> self(static_cast<Generalized*>(state));
    self->table.forget(self->request);
    return MPI_SUCCESS;
  }

  /// Collectives cannot be cancelled.
  static int cancel(void*, int) { return MPI_SUCCESS; }

  RequestTable& table;
  std::shared_ptr<PendingCall> call;
  MPI_Request request = MPI_REQUEST_NULL;
};

MPI_Request RequestTable::add_nonblocking(const std::shared_ptr<PendingCall>& call) {
  // MPI owns it from here on.
  auto* const state = new Generalized{*this, call};
  check_raised(PMPI_Grequest_start(Generalized::query, Generalized::release, Generalized::cancel,
                                   state, &state->request));
  call->on_completion([request = state->request] { PMPI_Grequest_complete(request); });
  add(state->request, {call});
  return state->request;
}

MPI_Request RequestTable::add_persistent(const std::shared_ptr<PendingCall>& call, MPI_Comm comm,
                                         int tag, std::function<void()> on_start) {
  MPI_Request request = MPI_REQUEST_NULL;
  check(PMPI_Recv_init(nullptr, 0, MPI_BYTE, job_rank(), tag, comm, &request));
  call->on_completion([comm, tag] {
    // A blocking send could make progress.
    MPI_Request sent = MPI_REQUEST_NULL;
    if (PMPI_Isend(nullptr, 0, MPI_BYTE, job_rank(), tag, comm, &sent) != MPI_SUCCESS) {
      stop_job("cannot complete a persistent collective");
    }
    PMPI_Request_free(&sent);
  });
  add(request, {call, std::move(on_start)});
  return request;
}

void RequestTable::add(MPI_Request request, Entry entry) {
  auto shared = std::make_shared<Entry>(std::move(entry));
  const std::lock_guard lock(mutex_);
  entries_[request].swap(shared);
  size_ = entries_.size();
}

void RequestTable::forget(MPI_Request request) { erase(request, nullptr); }

void RequestTable::forget(const Found& found) { erase(found.request, found.entry.get()); }

void RequestTable::erase(MPI_Request request, const Entry* only) {
  if (size_ == 0) return;
  decltype(entries_)::node_type destroyed_without_the_lock;
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(request);
  if (found == entries_.end() || (only != nullptr && found->second.get() != only)) return;
  destroyed_without_the_lock = entries_.extract(found);
  size_ = entries_.size();
}

std::vector<RequestTable::Found> RequestTable::find(std::span<const MPI_Request> requests) {
  std::vector<Found> all;
  if (size_ == 0) return all;
  const std::lock_guard lock(mutex_);
  for (std::size_t index = 0; index < requests.size(); ++index) {
    const auto found = entries_.find(requests[index]);
    if (found != entries_.end()) all.push_back({index, found->first, found->second});
  }
  return all;
}

}  // namespace venturi::nonblocking
