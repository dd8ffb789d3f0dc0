#include "shim/requests/completion.h"

#include <algorithm>
#include <climits>
#include <utility>

#include "shim/requests/lock.h"

namespace venturi {
namespace {

using namespace std::chrono_literals;
using nonblocking::ProgressLeftToProgram;
using nonblocking::Worker;

thread_local RequestCompletion* innermost = nullptr;

/// MPI would raise a generalized request's error on MPI_COMM_WORLD, so it is not told of any. The
/// status of a failed one has this plus the index of the failure for a source, until we correct it.
constexpr int first_failure_mark = INT_MIN;

std::span<MPI_Status> unless_ignored(MPI_Status* statuses, std::size_t count) {
  const bool ignored = statuses == nullptr || statuses == MPI_STATUSES_IGNORE;
  return {statuses, ignored ? 0 : count};
}

}  // namespace

RequestCompletion::RequestCompletion(std::span<MPI_Request> requests, Effect effect)
    : requests_(requests),
      effect_(effect),
      found_(RequestTable::find(requests)),
      outer_(std::exchange(innermost, this)) {
  for (const auto& [index, request, entry] : found_) {
    if (entry->substitute != MPI_REQUEST_NULL) requests_[index] = entry->substitute;
  }
  PendingMessages::poll_now_and_then();
}

RequestCompletion::~RequestCompletion() {
  innermost = outer_;
  if (effect_ == Effect::asks) return;
  for (const auto& [index, request, entry] : found_) {
    if (entry->substitute != MPI_REQUEST_NULL) {
      entry->substitute = std::exchange(requests_[index], request);
    } else if (requests_[index] == MPI_REQUEST_NULL) {
      // Open MPI frees even a persistent one that has failed.
      RequestTable::forget(request, entry.get());
    }
  }
}

/// Only we can end the request of a frame, so MPI's own Wait comes last.
int RequestCompletion::poll_until_done(const Test& test, const std::function<int()>& wait) {
  while (!PendingMessages::empty()) {
    int done = 0;
    const int result = test(done);
    if (result != MPI_SUCCESS || done != 0) return result;
    PendingMessages::advance();
    MessageLock::let_others_in();
  }
  return wait();
}

/// MPI's own Wait would spin against the worker.
void RequestCompletion::await(const Found& collective) {
  const nonblocking::QueuedCall& call = *collective.entry->call;
  Worker* const worker = Worker::of_process();
  while (worker != nullptr && !worker->has_run(call)) {
    if (ProgressLeftToProgram::anywhere()) {
      int done = 0;
      PMPI_Request_get_status(collective.request, &done, MPI_STATUS_IGNORE);
      worker->give_way();
    } else {
      // Not for long, since another thread may leave the progress to this one.
      worker->wait_for(call, 10ms);
    }
  }
}

void RequestCompletion::await_any_collective() {
  // Of a native request only MPI's Wait may ask: in MPICH 4.3 and 5 and in Intel MPI, Waitany skips
  // a persistent one that MPI_Request_get_status has found complete.
  Worker* const worker = Worker::of_process();
  const auto is_collective = [](const Found& found) { return found.entry->call != nullptr; };
  if (worker == nullptr) return;
  if (found_.empty() || !std::ranges::all_of(found_, is_collective) ||
      std::ssize(found_) != active_requests()) {
    return worker->give_way();
  }
  if (found_.size() == 1) return await(found_.front());
  const auto has_run = [&](const Found& found) { return worker->has_run(*found.entry->call); };
  while (std::ranges::none_of(found_, has_run) && !ProgressLeftToProgram::anywhere()) {
    worker->wait_for_any(100us);
  }
}

int RequestCompletion::wait_for_any(const Test& test, const std::function<int()>& wait) {
  await_any_collective();
  return poll_until_done(test, wait);
}

// MPI's own Waitall comes first, on the other requests. Those of MPICH's MPI-IO advance only in a
// call that is given them, and its Testall fails on persistent collectives. Ours advance meanwhile.
int RequestCompletion::wait_for_all(decltype(&PMPI_Waitall) native, MPI_Status* statuses) {
  const std::vector<std::size_t> places = places_of_ours();
  std::vector<MPI_Request> ours;
  ours.reserve(places.size());
  for (const std::size_t place : places)
    ours.push_back(std::exchange(requests_[place], MPI_REQUEST_NULL));
  if (Worker* const worker = Worker::of_process(); worker != nullptr && active_requests() > 0)
    worker->give_way();
  int result = native(int(requests_.size()), requests_.data(), statuses);

  const std::span<MPI_Status> fields = unless_ignored(statuses, requests_.size());
  std::vector<MPI_Status> own(fields.empty() ? 0 : ours.size());
  for (MPI_Status& status : own)
    status.MPI_ERROR = result == MPI_SUCCESS ? MPI_SUCCESS : MPI_ERR_PENDING;
  if (result == MPI_SUCCESS && !ours.empty()) {
    for (const Found& found : found_) {
      if (found.entry->call) await(found);
    }
    const int count = int(ours.size());
    MPI_Status* const filled = own.empty() ? statuses : own.data();
    result =
        poll_until_done([&](int& done) { return PMPI_Testall(count, ours.data(), &done, filled); },
                        [&] { return native(count, ours.data(), filled); });
  }
  for (std::size_t i = 0; i < places.size(); ++i) {
    requests_[places[i]] = ours[i];
    if (!own.empty()) fields[places[i]] = own[i];
  }
  return finish_all(result, result == MPI_SUCCESS, statuses);
}

/// An inactive persistent one counts too.
std::ptrdiff_t RequestCompletion::active_requests() const {
  return std::ssize(requests_) - std::ranges::count(requests_, MPI_REQUEST_NULL);
}

/// Of the requests that only we can end.
std::vector<std::size_t> RequestCompletion::places_of_ours() const {
  std::vector<std::size_t> places;
  for (const Found& found : found_) {
    if (found.entry->call) places.push_back(found.index);
  }
  const std::vector<MPI_Request> messages = PendingMessages::open_requests();
  for (std::size_t place = 0; !messages.empty() && place < requests_.size(); ++place) {
    if (std::ranges::binary_search(messages, requests_[place])) places.push_back(place);
  }
  return places;
}

bool RequestCompletion::is_under_way() { return innermost != nullptr; }

void RequestCompletion::report(const GeneralizedRequest::Outcome& outcome, MPI_Status& status) {
  if (innermost == nullptr) return;
  innermost->met_a_message_ = true;
  if (outcome.failure.error == MPI_SUCCESS || innermost->effect_ == Effect::asks) return;
  status.MPI_SOURCE = first_failure_mark + static_cast<int>(innermost->failures_.size());
  innermost->failures_.push_back({outcome.failure, outcome.status.MPI_SOURCE});
}

int RequestCompletion::finish_one(int result, int index, MPI_Status* status) {
  const std::size_t count = index >= 0 ? 1 : 0;
  const bool ignored = status == nullptr || status == MPI_STATUS_IGNORE;
  return finish(result, {count, {status, ignored ? 0 : count}, false, [index](std::size_t own) {
                           return std::cmp_equal(own, index) ? 0 : -1;
                         }});
}

int RequestCompletion::finish_all(int result, bool completed, MPI_Status* statuses) {
  const std::size_t count = completed || result != MPI_SUCCESS ? requests_.size() : 0;
  return finish(result, {count, unless_ignored(statuses, count), true, [&](std::size_t own) {
                           return completed || requests_[own] == MPI_REQUEST_NULL ? int(own) : -1;
                         }});
}

int RequestCompletion::finish_some(int result, std::span<const int> indices, MPI_Status* statuses) {
  return finish(result, {indices.size(), unless_ignored(statuses, indices.size()), true,
                         [indices](std::size_t own) {
                           const auto place = std::ranges::find(indices, int(own));
                           return place == indices.end() ? -1 : int(place - indices.begin());
                         }});
}

int RequestCompletion::finish(int result, const Completed& completed) {
  if (completed.count == 0) {
    // A rank that polls would keep its core, and MPI's locks, from the worker.
    if (Worker* const worker = Worker::of_process()) worker->give_way();
    return result;
  }
  // A program may infer from this that earlier messages have arrived, so they are put in place now.
  // The poll that ended a message of ours has done that already.
  if (completed.has_error_fields || !met_a_message_) PendingMessages::poll();
  if (effect_ == Effect::asks) return result;
  finish_entries(completed);
  return failures_.empty() ? result : raise_failures(result, completed);
}

void RequestCompletion::finish_entries(const Completed& completed) {
  for (const auto& [index, request, entry] : found_) {
    if (!entry->finish && !entry->progress) continue;
    const int position = completed.position_of(index);
    if (position < 0) continue;
    entry->progress = nullptr;
    Failure failure = entry->finish ? entry->finish() : Failure();
    if (failure.error != MPI_SUCCESS) failures_.push_back({std::move(failure), 0, position});
  }
}

int RequestCompletion::raise_failures(int result, const Completed& completed) {
  for (MPI_Status& status : completed.statuses) {
    const auto mark =
        static_cast<std::size_t>(std::int64_t{status.MPI_SOURCE} - first_failure_mark);
    if (mark < failures_.size()) {
      status.MPI_SOURCE = failures_[mark].source;
      failures_[mark].position = int(&status - completed.statuses.data());
    }
    if (completed.has_error_fields && result == MPI_SUCCESS) status.MPI_ERROR = MPI_SUCCESS;
  }
  for (const PlacedFailure& placed : failures_) {
    if (!completed.has_error_fields || completed.statuses.empty() || placed.position < 0) continue;
    completed.statuses[placed.position].MPI_ERROR = placed.failure.error;
  }
  if (result != MPI_SUCCESS) return result;
  const Failure& first = failures_.front().failure;
  const int returned = completed.has_error_fields ? MPI_ERR_IN_STATUS : first.error;
  // Last, since a handler need not return.
  if (first.raise) first.raise(returned);
  return returned;
}

int wait_for(MPI_Request* request, MPI_Status* status, decltype(&PMPI_Wait) native) {
  RequestCompletion completion({request, request != nullptr ? 1U : 0U},
                               RequestCompletion::Effect::completes);
  const int result =
      completion.wait_for_any([=](int& done) { return PMPI_Test(request, &done, status); },
                              [=] { return native(request, status); });
  return completion.finish_one(result, 0, status);
}

}  // namespace venturi
