#include "shim/requests/request_table.h"

#include <mutex>
#include <unordered_map>
#include <utility>

#include "shim/requests/pending_messages.h"

namespace venturi {
namespace {

using Entries = std::unordered_map<MPI_Request, std::shared_ptr<RequestTable::Entry>>;

/// MPI's callbacks take it, so it is never held across an MPI call, nor while an entry is
/// destroyed.
std::mutex mutex;

/// Never destroyed: exit handlers may still communicate.
Entries& entries() {
  static auto* const all = new Entries;
  return *all;
}

/// One call may pass several entry points, through a profiler or the loader.
thread_local MPI_Request being_started = MPI_REQUEST_NULL;

struct BeingStarted {
  explicit BeingStarted(MPI_Request request) { being_started = request; }
  ~BeingStarted() { being_started = MPI_REQUEST_NULL; }
  BeingStarted(const BeingStarted&) = delete;
  BeingStarted& operator=(const BeingStarted&) = delete;
};

}  // namespace

void RequestTable::add(MPI_Request request, Entry entry) {
  auto shared = std::make_shared<Entry>(std::move(entry));
  const std::lock_guard lock(mutex);
  entries()[request].swap(shared);
  size_ = entries().size();
}

void RequestTable::forget(MPI_Request request, const Entry* only) {
  if (empty()) return;
  Entries::node_type destroyed_without_the_lock;
  const std::lock_guard lock(mutex);
  const auto found = entries().find(request);
  if (found == entries().end() || (only != nullptr && found->second.get() != only)) return;
  destroyed_without_the_lock = entries().extract(found);
  size_ = entries().size();
}

std::vector<RequestTable::Found> RequestTable::find(std::span<const MPI_Request> requests) {
  std::vector<Found> all;
  if (empty()) return all;
  const std::lock_guard lock(mutex);
  const Entries& known = entries();
  for (std::size_t index = 0; index < requests.size(); ++index) {
    const auto found = known.find(requests[index]);
    if (found != known.end()) all.push_back({index, found->first, found->second});
  }
  return all;
}

std::shared_ptr<RequestTable::Entry> RequestTable::find(const MPI_Request* request) {
  const std::vector<Found> found = find({request, request != nullptr ? 1U : 0U});
  return found.empty() ? nullptr : found.front().entry;
}

int RequestTable::start(Native native, MPI_Request* request) {
  const std::shared_ptr<Entry> entry = find(request);
  if (!entry || !entry->start || *request == being_started) return native(request);
  if (entry->substitute != MPI_REQUEST_NULL) throw MpiError(MPI_ERR_REQUEST);
  if (entry->has_user_op) entry->progress = std::make_unique<nonblocking::ProgressLeftToProgram>();
  const MPI_Request before = *request;
  entry->substitute = entry->start([&] {
    const BeingStarted noted(before);
    const int result = native(request);
    if (result != MPI_SUCCESS) entry->progress = nullptr;
    check_raised(result);
  });
  // Open MPI may replace the request.
  if (*request != before) {
    const std::lock_guard lock(mutex);
    auto node = entries().extract(before);
    node.key() = *request;
    entries().insert(std::move(node));
  }
  return MPI_SUCCESS;
}

int RequestTable::cancel(Native native, MPI_Request* request) {
  const std::shared_ptr<Entry> entry = find(request);
  MPI_Request substitute = entry ? entry->substitute : MPI_REQUEST_NULL;
  const int result =
      GeneralizedRequest::cancel(native, substitute != MPI_REQUEST_NULL ? &substitute : request);
  // If the message has come first, the program may free the request and then its buffer.
  PendingMessages::poll();
  return result;
}

int RequestTable::free(Native native, MPI_Request* request) {
  if (const std::shared_ptr<Entry> entry = find(request)) {
    if (entry->substitute != MPI_REQUEST_NULL) native(&entry->substitute);
    forget(*request);
  }
  // Natively, a short message that was already there is in the buffer by now.
  PendingMessages::poll_now_and_then();
  return native(request);
}

}  // namespace venturi
