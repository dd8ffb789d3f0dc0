#include "shim/requests/persistent_requests.h"

#include <unordered_map>

#include "shim/errors.h"
#include "shim/requests/generalized_request.h"
#include "shim/requests/lock.h"

namespace venturi::p2p {
namespace {

auto& entries() {
  static auto* const all =
      new std::unordered_map<MPI_Request, std::unique_ptr<PersistentRequests::Entry>>;
  return *all;
}

}  // namespace

void PersistentRequests::add(MPI_Request request, Start start) {
  const Lock lock;
  entries()[request] = std::make_unique<Entry>(Entry{std::move(start)});
  size_ = entries().size();
}

void PersistentRequests::remove(MPI_Request request, const Entry* entry) {
  const Lock lock;
  if (find(&request) == entry) entries().erase(request);
  size_ = entries().size();
}

PersistentRequests::Entry* PersistentRequests::find(const MPI_Request* request) {
  if (request == nullptr || empty()) return nullptr;
  const Lock lock;
  const auto found = entries().find(*request);
  return found != entries().end() ? found->second.get() : nullptr;
}

std::vector<PersistentRequests::Found> PersistentRequests::find_all(
    std::span<const MPI_Request> requests) {
  std::vector<Found> all;
  if (empty()) return all;
  const Lock lock;
  for (std::size_t index = 0; index < requests.size(); ++index) {
    const auto found = entries().find(requests[index]);
    if (found != entries().end()) all.push_back({index, found->first, found->second.get()});
  }
  return all;
}

int PersistentRequests::start(MPI_Request* request) {
  Entry* const entry = find(request);
  if (entry == nullptr) return PMPI_Start(request);
  if (entry->substitute != MPI_REQUEST_NULL) throw MpiError(MPI_ERR_REQUEST);
  const MPI_Request before = *request;
  entry->substitute = entry->start([request] { check_raised(PMPI_Start(request)); });
  // Open MPI may replace the request.
  if (*request != before) {
    const Lock lock;
    auto node = entries().extract(before);
    node.key() = *request;
    entries().insert(std::move(node));
  }
  return MPI_SUCCESS;
}

int PersistentRequests::cancel(MPI_Request* request) {
  const Entry* const entry = find(request);
  MPI_Request substitute = entry != nullptr ? entry->substitute : MPI_REQUEST_NULL;
  return GeneralizedRequest::cancel(substitute != MPI_REQUEST_NULL ? &substitute : request);
}

int PersistentRequests::free(MPI_Request* request) {
  if (Entry* const entry = find(request)) {
    if (entry->substitute != MPI_REQUEST_NULL) PMPI_Request_free(&entry->substitute);
    remove(*request, entry);
  }
  return PMPI_Request_free(request);
}

}  // namespace venturi::p2p
