#include "shim/requests/pending.h"

#include <algorithm>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "shim/requests/lock.h"

namespace venturi::p2p {
namespace {

struct Entry {
  std::uint64_t number;
  std::unique_ptr<PendingMessage> message;
};

/// Parallel arrays, as MPI_Testsome takes them.
struct List {
  void add(MPI_Request native, Entry entry) {
    natives.push_back(native);
    entries.push_back(std::move(entry));
    // Now, so that a poll needs no memory.
    indices.resize(std::max(indices.size(), natives.size()));
    statuses.resize(indices.size());
    order.reserve(indices.capacity());
  }

  void remove(std::size_t index) {
    natives[index] = natives.back();
    entries[index] = std::move(entries.back());
    natives.pop_back();
    entries.pop_back();
  }

  std::size_t finish_completed();

  std::vector<MPI_Request> natives;
  std::vector<Entry> entries;
  std::vector<int> indices;
  std::vector<MPI_Status> statuses;
  std::vector<int> order;
};

std::size_t List::finish_completed() {
  if (natives.empty()) return 0;
  int count = 0;
  // The error of each message is in its status.
  PMPI_Testsome(static_cast<int>(natives.size()), natives.data(), &count, indices.data(),
                statuses.data());
  if (count <= 0) return 0;

  // Where receives overlap, the later one's values are the ones to stay.
  order.resize(count);
  for (int i = 0; i < count; ++i) order[i] = i;
  std::ranges::sort(order, {}, [&](int i) { return entries[indices[i]].number; });
  for (const int i : order) {
    PendingMessage& message = *entries[indices[i]].message;
    GeneralizedRequest::Outcome outcome{statuses[i],
                                        std::exchange(statuses[i].MPI_ERROR, MPI_SUCCESS)};
    message.finish(outcome, natives[indices[i]]);
    if (message.request) message.request->set_outcome(message.part, std::move(outcome));
  }

  // Only now, since a thread that sees one request complete may read the buffers of all.
  const std::span completed = std::span(indices).first(count);
  std::ranges::sort(completed, std::greater());
  for (const int index : completed) {
    if (const auto& request = entries[index].message->request) request->end();
    remove(index);
  }
  return count;
}

/// Never destroyed: exit handlers may still communicate.
List& list() {
  static auto* const all = new List;
  return *all;
}

}  // namespace

void Pending::add(MPI_Request native, std::unique_ptr<PendingMessage> message) {
  static std::uint64_t added = 0;
  const Lock lock;
  if (message->request) message->request->begin(message->part, native);
  list().add(native, {++added, std::move(message)});
  ++size_;
}

void Pending::poll_all() noexcept {
  const Lock lock;
  // MPI may call code that calls us. That starts from an empty list, which joins this one after.
  List polled = std::exchange(list(), {});
  size_ -= polled.finish_completed();
  std::swap(polled, list());
  for (std::size_t i = 0; i < polled.natives.size(); ++i) {
    list().add(polled.natives[i], std::move(polled.entries[i]));
  }
}

void Pending::poll_now_and_then() noexcept {
  constexpr std::size_t messages_per_call = 64;
  static std::atomic<std::size_t> calls;
  if (empty() || ++calls * messages_per_call < size_) return;
  calls = 0;
  poll_all();
}

void Pending::complete_on(MPI_Comm comm) {
  const auto any_left = [&] {
    const Lock lock;
    poll();
    return std::ranges::any_of(list().entries,
                               [&](const Entry& entry) { return entry.message->comm == comm; });
  };
  while (any_left()) std::this_thread::yield();
}

}  // namespace venturi::p2p
