#include "shim/progress/worker.h"

#include <pthread.h>

#include <algorithm>
#include <limits>
#include <system_error>
#include <utility>

#include "algorithms/engine/signals_blocked.h"

namespace venturi::nonblocking {

using namespace std::chrono_literals;

bool Worker::start() {
  try {
    const SignalsBlocked blocked;
    thread_ = std::thread([this] { serve(); });
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

void Worker::submit(const std::shared_ptr<Queue>& queue, std::shared_ptr<QueuedCall> call) {
  std::unique_lock lock(mutex_);
  if (!queue->enlisted_) arrivals_.push_back(queue);
  queue->enlisted_ = true;
  if (call) {
    queue->entries_.push_back({queue->started_ + 1, std::move(call)});
    ++queue->entries_.back().call->unfinished_;
  }
  ++queue->started_;
  busy_ = true;
  last_submit_ = Clock::now();
  const bool wakes = !dozing_;
  lock.unlock();
  if (wakes) has_news_.notify_one();
}

bool Worker::has_run(const QueuedCall& call) {
  const std::lock_guard lock(mutex_);
  return call.unfinished_ == 0;
}

void Worker::wait_for(const QueuedCall& call, Clock::duration at_most) {
  std::unique_lock lock(mutex_);
  wait(
      lock, [&] { return call.unfinished_ == 0; }, at_most);
}

void Worker::wait_for_any(Clock::duration at_most) {
  std::unique_lock lock(mutex_);
  wait(
      lock, [this, before = runs_] { return runs_ != before; }, at_most);
}

void Worker::wait(std::unique_lock<std::mutex>& lock, const IsOver& is_over,
                  Clock::duration at_most) {
  constexpr Clock::duration at_once = 100us;
  if (is_over()) return;
  const Clock::time_point now = Clock::now();
  expects_wait_ = expects_wait_ || now - last_submit_ < at_once;
  ++waiters_;
  if (has_work_to_take()) {
    work(lock, [&] { return is_over() || Clock::now() > now + at_most; });
    if (has_work_to_take() || stopped_) has_news_.notify_one();
  } else {
    has_news_.notify_one();
    has_finished_.wait_for(lock, at_most, is_over);
  }
  --waiters_;
}

void Worker::give_way() {
  if (!is_busy()) return;
  if (dozing_) has_news_.notify_one();
  std::this_thread::yield();
}

void Worker::stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  std::thread thread = std::move(thread_);
  lock.unlock();
  has_news_.notify_one();
  if (thread.joinable()) thread.join();
}

void Worker::serve() {
  is_this_thread_ = true;
  pthread_setname_np(pthread_self(), "venturi-worker");
  constexpr Clock::duration doze = 1ms;
  std::unique_lock lock(mutex_);
  while (true) {
    if (has_work_to_take()) {
      work(lock, [] { return false; });
    } else if (stopped_ && !working_) {
      return;
    } else if (std::exchange(expects_wait_, false)) {
      dozing_ = true;
      has_news_.wait_for(lock, doze);
      dozing_ = false;
    } else {
      has_news_.wait(lock);
    }
  }
}

bool Worker::has_work_to_take() const {
  return !working_ && !(arrivals_.empty() && queues_.empty());
}

/// Runs the queues until they are empty, or it `is_over`. That is asked under the lock.
void Worker::work(std::unique_lock<std::mutex>& lock, const IsOver& is_over) {
  working_ = runs_here_ = true;
  lock.unlock();
  const auto ends = [&] {
    const std::lock_guard held(mutex_);
    return is_over();
  };
  Clock::time_point since = Clock::now();
  for (bool agreed = advance_agreements(); !queues_.empty() && !ends();
       agreed = advance_agreements()) {
    if (run_earliest() || agreed) {
      since = Clock::now();
    } else {
      rest(Clock::now() - since);
    }
  }
  lock.lock();
  working_ = runs_here_ = false;
  busy_ = has_work_to_take();
}

void Worker::pause(Clock::time_point since) {
  // The rank that is awaited may first need to learn that no other call comes earlier.
  if (!advance_agreements()) rest(Clock::now() - since);
}

/// A rank that computes needs the core, so the worker sleeps between polls unless it is awaited.
void Worker::rest(Clock::duration idle) {
  constexpr Clock::duration shortest_sleep = 20us;
  constexpr Clock::duration longest_sleep = 1ms;
  if (waiters_ > 0) return std::this_thread::yield();
  if (idle < shortest_sleep) return;
  std::unique_lock lock(mutex_);
  if (waiters_ > 0 || !arrivals_.empty()) return;
  has_news_.wait_for(lock, std::clamp(idle / 8, shortest_sleep, longest_sleep));
}

bool Worker::advance_agreements() {
  std::vector<std::shared_ptr<Queue>> drained;
  {
    const std::lock_guard lock(mutex_);
    queues_.insert(queues_.end(), arrivals_.begin(), arrivals_.end());
    arrivals_.clear();
    for (std::shared_ptr<Queue>& queue : queues_) {
      queue->enlisted_ = queue->finished_ < queue->started_;
      if (!queue->enlisted_) drained.push_back(std::move(queue));
    }
    std::erase(queues_, nullptr);
  }
  bool advanced = false;
  for (const std::shared_ptr<Queue>& queue : queues_) {
    while (advance(*queue)) advanced = true;
    if (queue->stage_ != Queue::Stage::ordered) note_wait(*queue);
  }
  return advanced;
}

void Worker::note_wait(const Queue& queue) {
  std::int64_t started = 0;
  const Queue::Entry first = first_entry(queue, started);
  if (!first.call) return;
  const bool is_agreeing = queue.stage_ != Queue::Stage::idle;
  first.call->note_wait(is_agreeing ? queue.link_->awaited() : std::nullopt);
}

bool Worker::advance(Queue& queue) {
  if (queue.stage_ == Queue::Stage::idle) return begin_meeting(queue);
  if (queue.stage_ == Queue::Stage::ordered) return false;
  const std::optional<Queue::Link::Values> result = queue.link_->test();
  if (!result) return false;
  if (queue.stage_ == Queue::Stage::meeting) {
    end_meeting(queue, result->front());
    return true;
  }
  const auto [time, largest_size, smallest_size_negated] = *result;
  queue.order_ = {time, -largest_size == smallest_size_negated};
  clock_ = std::max(clock_, time / ranks_);
  queue.stage_ = queue.current_.call ? Queue::Stage::ordered : Queue::Stage::idle;
  if (!queue.current_.call) queue.finished_ = queue.current_.number;
  return true;
}

Queue::Entry Worker::first_entry(const Queue& queue, std::int64_t& started) {
  const std::lock_guard lock(mutex_);
  started = queue.started_;
  return queue.entries_.empty() ? Queue::Entry{} : queue.entries_.front();
}

// Each rank names the first call in which it has a part, or else the last that it has started. The
// lowest number counts, so one meeting passes over any run of calls in which nobody has a part.
bool Worker::begin_meeting(Queue& queue) {
  std::int64_t last = 0;
  const Queue::Entry first = first_entry(queue, last);
  const bool has_part = first.call && first.call->ready();
  if (first.call) last = has_part ? first.number : first.number - 1;
  if (last == queue.finished_) return false;
  queue.link_->begin({-(2 * last + (has_part ? 0 : 1))});
  queue.stage_ = Queue::Stage::meeting;
  return true;
}

void Worker::end_meeting(Queue& queue, std::int64_t result) {
  const std::int64_t number = -result / 2;
  if (const bool nobody_has_part = -result % 2 != 0; nobody_has_part) {
    queue.finished_ = number;
    queue.stage_ = Queue::Stage::idle;
    return;
  }
  std::int64_t started = 0;
  const Queue::Entry first = first_entry(queue, started);
  queue.current_ = first.number == number ? first : Queue::Entry{number};
  // With the rank in it, no two calls get the same time.
  const std::int64_t time = queue.order_.time = ++clock_ * ranks_ + rank_;
  if (const QueuedCall* const call = queue.current_.call.get()) {
    queue.link_->begin({time, call->size(), -call->size()});
  } else {
    constexpr std::int64_t no_size = -std::numeric_limits<std::int64_t>::max();
    queue.link_->begin({time, no_size, no_size});
  }
  queue.stage_ = Queue::Stage::proposed;
}

bool Worker::run_earliest() {
  Queue* earliest = nullptr;
  for (const std::shared_ptr<Queue>& queue : queues_) {
    if (!queue->current_.call) continue;
    if (earliest == nullptr || queue->order_.time < earliest->order_.time) earliest = queue.get();
  }
  if (earliest == nullptr || earliest->stage_ != Queue::Stage::ordered) return false;

  const Queue::Entry entry = std::exchange(earliest->current_, {});
  entry.call->run(earliest->order_);
  earliest->finished_ = entry.number;
  earliest->stage_ = Queue::Stage::idle;
  {
    const std::lock_guard lock(mutex_);
    earliest->entries_.pop_front();
    --entry.call->unfinished_;
    ++runs_;
  }
  has_finished_.notify_all();
  return true;
}

}  // namespace venturi::nonblocking
