#include "shim/requests/nonblocking/request_table.h"

#include <algorithm>
#include <array>

#include "shim/implementation.h"
#include "shim/log.h"

namespace venturi::nonblocking {
namespace {

void say_failure(int error) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  PMPI_Error_string(error, text.data(), &length);
  say(std::string("a persistent collective has failed: ") + text.data());
}

/// From 4.3 on, MPICH returns MPI_SUCCESS after any handler but a predefined one, so after ours
/// too.
void return_errors_if_world_does(MPI_Comm comm) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  PMPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
  if (handler == MPI_ERRORS_RETURN) PMPI_Comm_set_errhandler(comm, handler);
  PMPI_Errhandler_free(&handler);
}

}  // namespace

struct RequestTable::Generalized {
  static int query(void* state, MPI_Status* status) {
    status->MPI_SOURCE = MPI_ANY_SOURCE;
    status->MPI_TAG = MPI_ANY_TAG;
    PMPI_Status_set_elements(status, MPI_BYTE, 0);
    PMPI_Status_set_cancelled(status, 0);
    const int error = static_cast<Generalized*>(state)->error;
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
  MPI_Request request = MPI_REQUEST_NULL;
  std::atomic<int> error = MPI_SUCCESS;
};

MPI_Request RequestTable::add_nonblocking(const std::shared_ptr<PendingCall>& call) {
  // MPI owns it from here on.
  auto* const state = new Generalized{*this};
  check_raised(PMPI_Grequest_start(Generalized::query, Generalized::release, Generalized::cancel,
                                   state, &state->request));
  call->on_completion([state, request = state->request](int error) {
    if (error != MPI_SUCCESS) state->error = error;
    PMPI_Grequest_complete(request);
  });
  add(state->request, {call});
  return state->request;
}

MPI_Request RequestTable::add_persistent(const std::shared_ptr<PendingCall>& call, MPI_Comm comm,
                                         int tag, std::function<void()> on_start) {
  MPI_Request request = MPI_REQUEST_NULL;
  static std::byte unused;
  // Within a rank, Open MPI reports a truncation only of an empty receive, and Intel MPI only of
  // others.
  const int room = is_open_mpi() ? 0 : 1;
  check_raised(PMPI_Recv_init(&unused, room, MPI_BYTE, job_rank(), tag, comm, &request));
  call->on_completion([comm, tag](int error) {
    // A message that is too long is the only way to make a receive fail.
    if (error != MPI_SUCCESS) {
      say_failure(error);
      return_errors_if_world_does(comm);
    }
    PMPI_Send(&error, error == MPI_SUCCESS ? 0 : 2, MPI_BYTE, job_rank(), tag, comm);
  });
  add(request, {call, std::move(on_start)});
  return request;
}

void RequestTable::watch(MPI_Request request, std::function<void()> on_start) {
  add(request, {nullptr, std::move(on_start)});
}

void RequestTable::add(MPI_Request request, Entry entry) {
  auto shared = std::make_shared<const Entry>(std::move(entry));
  const std::lock_guard lock(mutex_);
  entries_[request].swap(shared);
  size_ = entries_.size();
}

void RequestTable::forget(MPI_Request request) {
  if (size_ == 0) return;
  decltype(entries_)::node_type destroyed_without_the_lock;
  const std::lock_guard lock(mutex_);
  destroyed_without_the_lock = entries_.extract(request);
  size_ = entries_.size();
}

std::shared_ptr<const RequestTable::Entry> RequestTable::find(MPI_Request request) {
  if (size_ == 0) return nullptr;
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(request);
  return found == entries_.end() ? nullptr : found->second;
}

void RequestTable::started(std::span<const MPI_Request> requests) {
  for (MPI_Request request : requests) {
    if (const auto entry = find(request); entry && entry->on_start) entry->on_start();
  }
}

void RequestTable::sleep_until_all(std::span<const MPI_Request> requests) {
  for (MPI_Request request : requests) {
    if (const auto entry = find(request); entry && entry->call) worker_.wait_for(*entry->call);
  }
}

void RequestTable::sleep_until_any(std::span<const MPI_Request> requests) {
  const auto is_unfinished_call = [this](MPI_Request request) {
    const auto entry = find(request);
    return entry && entry->call && !worker_.has_run(*entry->call);
  };
  // Of any other request only MPI's Wait may ask: in MPICH 4.3 and 5 and in Intel MPI, Waitany
  // skips a persistent one that MPI_Request_get_status has found complete.
  const auto cannot_end_the_wait = [&](MPI_Request request) {
    return request == MPI_REQUEST_NULL || is_unfinished_call(request);
  };
  while (std::ranges::any_of(requests, is_unfinished_call) &&
         std::ranges::all_of(requests, cannot_end_the_wait)) {
    worker_.wait_for_any(std::chrono::microseconds(100));
  }
}

}  // namespace venturi::nonblocking
