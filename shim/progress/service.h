// Starts and stops the process's worker, if the policy takes nonblocking calls.
#pragma once

#include "shim/progress/failure_notices.h"
#include "shim/progress/worker.h"
#include "shim/runtime/runtime.h"

namespace venturi::nonblocking {

/// These two follow from this rank's own settings, and so can be asked before MPI_Init.
bool is_wanted();
bool wants_threads();

/// Before MPI_Init, in a program that asks for less than MPI_THREAD_MULTIPLE: why this rank does
/// not ask for that level either, to follow "on rank N". Empty if it does.
void note_obstacle_to_threads(std::string why);
/// Whether that level is in force only for the worker's sake.
bool thread_level_is_ours();

class Service {
 public:
  /// Collective, in MPI_Init.
  static void start(const Runtime& runtime);
  /// In MPI_Finalize: finishes all calls, and leaves later ones native.
  static void stop();
  /// Null unless a rule has the key. It lives on after MPI_Finalize, as requests may.
  [[nodiscard]] static Service* running() { return running_.load(std::memory_order_acquire); }

  /// What keeps all calls native, or else `accelerated`.
  [[nodiscard]] Reason obstacle() const { return obstacle_; }
  [[nodiscard]] Worker& worker() { return worker_; }
  [[nodiscard]] FailureNotices& notices() { return notices_; }

 private:
  explicit Service(const Runtime& runtime);
  bool start_worker_on_all_ranks(const Job& job);

  static inline std::atomic<Service*> running_;

  Reason obstacle_ = Reason::accelerated;
  Worker worker_;
  FailureNotices notices_;
};

}  // namespace venturi::nonblocking
