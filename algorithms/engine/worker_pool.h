// The threads that compute tasks: the calling one, and any workers. Workers never call MPI.
#pragma once

#include <cfenv>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "algorithms/engine/task.h"

namespace venturi {

class WorkerPool {
 public:
  WorkerPool();
  ~WorkerPool();
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  /// Starts a call, with as many of `work.threads` as the system grants. Returns that number.
  int begin(const Work& work);

  /// The task's stage becomes `computed` when some thread has done it.
  void submit(Task& task);

  /// Computes a submitted task on the calling thread. False if none was left.
  bool help();

  /// Drops the tasks that nobody has started, and waits for the others.
  void abandon();

  [[nodiscard]] Workspace& workspace() { return tools_.workspace; }

 private:
  void serve(int number, Tools& tools);
  void run_next(std::unique_lock<std::mutex>& lock, Tools& tools);

  Tools tools_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Task*> queue_;
  std::atomic<std::size_t> queued_ = 0;
  std::atomic<int> running_ = 0;
  const Work* work_ = nullptr;
  /// The caller's, so that a sum rounds alike on every thread.
  std::fenv_t float_environment_{};
  int wanted_workers_ = 0;
  bool stopping_ = false;
  std::vector<std::thread> workers_;
};

}  // namespace venturi
