#include "shim/requests/freed_requests.h"

#include <list>

#include "shim/log.h"
#include "shim/requests/request_table.h"

namespace venturi::p2p {
namespace {

struct Freed {
  MPI_Request request;
  std::shared_ptr<Operation> operation;
};

/// Held during a poll, so that no thread returns while another still delivers. MPI may call the
/// user's code, and that may call us.
std::recursive_mutex freed_mutex;

std::list<Freed>& pending() {
  static auto* const all = new std::list<Freed>;
  return *all;
}

bool completes(Freed& freed) {
  int done = 0;
  MPI_Status status{};
  const bool failed = PMPI_Test(&freed.request, &done, &status) != MPI_SUCCESS;
  if (done == 0 && !failed) return false;
  Operation& operation = *freed.operation;
  if (operation.receive) {
    const int error = operation.receive->finish(status, failed);
    if (error != MPI_SUCCESS) say("the message of a freed receive did not fit or did not decode");
  }
  if (freed.request != MPI_REQUEST_NULL) PMPI_Request_free(&freed.request);
  return true;
}

}  // namespace

void FreedRequests::add(MPI_Request request, std::shared_ptr<Operation> operation) {
  const std::lock_guard lock(freed_mutex);
  pending().push_back({request, std::move(operation)});
  ++size_;
}

void FreedRequests::poll() {
  if (empty()) return;
  const std::lock_guard lock(freed_mutex);
  std::list<Freed> polled;
  polled.swap(pending());
  size_ -= polled.remove_if(completes);
  pending().splice(pending().begin(), polled);
}

void FreedRequests::drain() {
  poll();
  // The buffers stay, as MPI may go on using them.
  for (Freed& freed : pending()) {
    if (freed.operation->detached) PMPI_Wait(&freed.request, MPI_STATUS_IGNORE);
  }
}

int free_request(MPI_Request* request) {
  const std::shared_ptr operation = request != nullptr ? RequestTable::find(*request) : nullptr;
  if (!operation) return PMPI_Request_free(request);
  RequestTable::remove(*request, *operation);
  if (operation->substitute != MPI_REQUEST_NULL) {
    FreedRequests::add(operation->substitute, operation);
  } else if (operation->active && (operation->receive || operation->outgoing)) {
    FreedRequests::add(std::exchange(*request, MPI_REQUEST_NULL), operation);
    return MPI_SUCCESS;
  }
  return PMPI_Request_free(request);
}

}  // namespace venturi::p2p
