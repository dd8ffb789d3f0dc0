#include "shim/requests/pending_messages.h"

#include <algorithm>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "shim/requests/lock.h"
#include "shim/sends/process_state.h"

namespace venturi {
namespace {

/// A poll of so many messages takes about as long as one call of MPI's does.
constexpr std::size_t messages_per_call = 64;

struct Listed {
  std::uint64_t number;
  std::unique_ptr<PendingMessage> message;
  /// Of a message that needs its own test. Its place among the `natives` is null.
  MPI_Request apart = MPI_REQUEST_NULL;
};

/// Parallel arrays, as MPI_Testsome takes them.
struct List {
  void add(MPI_Request native, Listed entry) {
    if (entry.message->needs_own_test) ++kept_apart;
    natives.push_back(native);
    entries.push_back(std::move(entry));
    // Now, so that a poll needs no memory.
    indices.resize(std::max(indices.size(), natives.size()));
    statuses.resize(indices.size());
    order.reserve(indices.capacity());
  }

  void remove(std::size_t index) {
    if (entries[index].message->needs_own_test) --kept_apart;
    natives[index] = natives.back();
    entries[index] = std::move(entries.back());
    natives.pop_back();
    entries.pop_back();
  }

  /// Fills `indices` and `statuses`, and gives their number. An error is in its status.
  int test();
  std::size_t finish_completed();

  std::vector<MPI_Request> natives;
  std::vector<Listed> entries;
  std::vector<int> indices;
  std::vector<MPI_Status> statuses;
  std::vector<int> order;
  std::size_t kept_apart = 0;
};

int List::test() {
  int count = 0;
  PMPI_Testsome(static_cast<int>(natives.size()), natives.data(), &count, indices.data(),
                statuses.data());
  count = std::max(count, 0);
  for (std::size_t index = 0; kept_apart > 0 && index < entries.size(); ++index) {
    MPI_Request& native = entries[index].apart;
    if (native == MPI_REQUEST_NULL) continue;
    int done = 0;
    const int error = PMPI_Test(&native, &done, &statuses[count]);
    if (done == 0 && error == MPI_SUCCESS) continue;
    natives[index] = native;
    statuses[count].MPI_ERROR = error;
    indices[count++] = int(index);
  }
  return count;
}

std::size_t List::finish_completed() {
  const int count = natives.empty() ? 0 : test();
  if (count == 0) return 0;

  // Where receives overlap, the later one's values are the ones to stay.
  order.resize(count);
  for (int i = 0; i < count; ++i) order[i] = i;
  std::ranges::sort(order, {}, [&](int i) { return entries[indices[i]].number; });
  for (const int i : order) {
    PendingMessage& message = *entries[indices[i]].message;
    GeneralizedRequest::Outcome outcome{statuses[i],
                                        {std::exchange(statuses[i].MPI_ERROR, MPI_SUCCESS)}};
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

void PendingMessages::add(MPI_Request native, std::unique_ptr<PendingMessage> message) {
  static std::uint64_t added = 0;
  const MessageLock lock;
  if (message->request) message->request->begin(message->part, native);
  Listed entry{++added, std::move(message)};
  if (entry.message->needs_own_test) std::swap(entry.apart, native);
  list().add(native, std::move(entry));
  ++size_;
}

bool PendingMessages::poll_once() noexcept {
  const MessageLock lock;
  // MPI may call code that calls us. That starts from an empty list, which joins this one after.
  List polled = std::exchange(list(), {});
  const std::size_t finished = polled.finish_completed();
  size_ -= finished;
  std::swap(polled, list());
  for (std::size_t i = 0; i < polled.natives.size(); ++i) {
    list().add(polled.natives[i], std::move(polled.entries[i]));
  }
  return finished > 0;
}

/// One round of MPI's progress takes only a few messages off the network.
void PendingMessages::let_mpi_go_on() noexcept {
  const p2p::ProcessState& process = p2p::process;
  for (std::size_t round = 0; round <= size_ / messages_per_call; ++round) {
    int found = 0;
    PMPI_Iprobe(process.rank, p2p::ProcessState::announcement_tag, process.comm, &found,
                MPI_STATUS_IGNORE);
  }
}

// A frame leaves at once where its message would have waited for this rank. So more of them may
// lie in the network than there natively would.
void PendingMessages::poll_until_quiet() noexcept {
  while (poll_once() && !empty()) let_mpi_go_on();
}

void PendingMessages::advance() noexcept {
  poll_once();
  if (size_ >= messages_per_call) let_mpi_go_on();
}

std::vector<MPI_Request> PendingMessages::open_requests() {
  std::vector<MPI_Request> handles;
  if (empty()) return handles;
  const MessageLock lock;
  for (const Listed& entry : list().entries) {
    if (entry.message->request) handles.push_back(entry.message->request->handle());
  }
  std::ranges::sort(handles);
  return handles;
}

void PendingMessages::poll_now_and_then() noexcept {
  static std::atomic<std::size_t> calls;
  if (empty() || ++calls * messages_per_call < size_) return;
  calls = 0;
  poll_once();
}

void PendingMessages::complete_on(MPI_Comm comm) {
  const auto any_left = [&] {
    const MessageLock lock;
    poll();
    return std::ranges::any_of(list().entries,
                               [&](const Listed& entry) { return entry.message->comm == comm; });
  };
  while (any_left()) std::this_thread::yield();
}

}  // namespace venturi
