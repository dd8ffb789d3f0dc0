#include "algorithms/engine/worker_pool.h"

#include "algorithms/engine/signals_blocked.h"

namespace venturi {

WorkerPool::WorkerPool() { queue_.reserve(ChunkOrder::largest_window); }

WorkerPool::~WorkerPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

int WorkerPool::begin(const Work& work) {
  const std::lock_guard lock(mutex_);
  work_ = &work;
  try {
    while (static_cast<int>(workers_.size()) < work.threads - 1) {
      const SignalsBlocked blocked;
      workers_.emplace_back([this, number = static_cast<int>(workers_.size()),
                             tools = std::make_unique<Tools>()] { serve(number, *tools); });
    }
  } catch (const std::exception&) {
    // Fewer threads give the same result.
  }
  wanted_workers_ = std::min(work.threads - 1, static_cast<int>(workers_.size()));
  if (wanted_workers_ > 0) std::fegetenv(&float_environment_);
  return wanted_workers_ + 1;
}

void WorkerPool::submit(Task& task) {
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back(&task);
    queued_ = queue_.size();
  }
  if (wanted_workers_ > 0) wake_.notify_all();
}

bool WorkerPool::help() {
  if (queued_ == 0) return false;
  std::unique_lock lock(mutex_);
  if (queue_.empty()) return false;
  run_next(lock, tools_);
  return true;
}

void WorkerPool::abandon() {
  {
    const std::lock_guard lock(mutex_);
    queue_.clear();
    queued_ = 0;
  }
  while (running_ > 0) std::this_thread::yield();
}

void WorkerPool::serve(int number, Tools& tools) {
  // Waking a thread takes about as long as a chunk does, so a worker looks for a while before it
  // sleeps.
  constexpr auto patience = std::chrono::microseconds(200);
  while (true) {
    const auto give_up = std::chrono::steady_clock::now() + patience;
    while (queued_ == 0 && std::chrono::steady_clock::now() < give_up) std::this_thread::yield();
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [&] { return stopping_ || (!queue_.empty() && number < wanted_workers_); });
    if (stopping_) return;
    std::fesetenv(&float_environment_);
    run_next(lock, tools);
  }
}

void WorkerPool::run_next(std::unique_lock<std::mutex>& lock, Tools& tools) {
  Task& task = *queue_.front();
  queue_.erase(queue_.begin());
  queued_ = queue_.size();
  ++running_;
  const Work& work = *work_;
  lock.unlock();
  try {
    compute(task, work, tools);
  } catch (...) {
    task.failure = std::current_exception();
  }
  task.stage.store(Task::Stage::computed, std::memory_order_release);
  --running_;
}

}  // namespace venturi
