#include "shim/requests/request_table.h"

#include <unordered_map>

namespace venturi::p2p {
namespace {

std::mutex table_mutex;

auto& operations() {
  static auto* const all = new std::unordered_map<MPI_Request, std::shared_ptr<Operation>>;
  return *all;
}

}  // namespace

void RequestTable::add(MPI_Request request, std::shared_ptr<Operation> operation) {
  const std::lock_guard lock(table_mutex);
  operations()[request].swap(operation);
  size_ = operations().size();
}

void RequestTable::remove(MPI_Request request, const Operation& operation) {
  const std::lock_guard lock(table_mutex);
  const auto found = operations().find(request);
  if (found != operations().end() && found->second.get() == &operation) operations().erase(found);
  size_ = operations().size();
}

std::shared_ptr<Operation> RequestTable::find(MPI_Request request) {
  if (empty()) return nullptr;
  const std::lock_guard lock(table_mutex);
  const auto found = operations().find(request);
  return found != operations().end() ? found->second : nullptr;
}

std::vector<RequestTable::Entry> RequestTable::find_all(std::span<const MPI_Request> requests,
                                                        bool borrow) {
  std::vector<Entry> entries;
  if (empty()) return entries;
  const std::lock_guard lock(table_mutex);
  for (std::size_t index = 0; index < requests.size(); ++index) {
    const auto found = operations().find(requests[index]);
    if (found != operations().end()) entries.push_back({index, found->first, found->second});
  }
  for (const Entry& entry : entries) {
    if (borrow && !entry.operation->persistent) operations().erase(entry.request);
  }
  size_ = operations().size();
  return entries;
}

}  // namespace venturi::p2p
