// The library's state in one process, from MPI_Init to MPI_Finalize.
#pragma once

#include <atomic>
#include <memory>

#include "shim/comm/job.h"
#include "shim/runtime/configuration.h"
#include "shim/runtime/recorder.h"

namespace venturi {

class Runtime {
 public:
  /// These two are collective.
  static Runtime& start(const Settings& settings, Recorder::Clock::time_point start);
  static void stop();

  /// Null in a program whose MPI_Init we did not see, and from MPI_Finalize on.
  [[nodiscard]] static Runtime* running() { return running_.load(std::memory_order_acquire); }

  /// Whether every call goes native unseen, as it does by default on one node.
  [[nodiscard]] static bool forwards_all() { return forwards_all_.load(std::memory_order_relaxed); }

  [[nodiscard]] const Job& job() const { return job_; }
  [[nodiscard]] const std::shared_ptr<const Configuration>& configuration() const {
    return configuration_;
  }
  [[nodiscard]] Recorder& recorder() { return recorder_; }

  /// These two are collective.
  void map_nodes(Settings settings);
  void configure(Settings settings);

  /// For tests, in place of what was measured.
  void assume_link(MeasuredLink link);

 private:
  Runtime(const Settings& settings, Recorder::Clock::time_point start);

  static inline std::atomic<Runtime*> running_;
  static inline std::atomic<bool> forwards_all_;

  Job job_;
  Recorder recorder_;
  std::shared_ptr<const Configuration> configuration_;
  /// Once a policy has needed it.
  std::optional<MeasuredLink> link_;
  bool said_rebuilt_ = false;
};

/// For a call that arrives while no Runtime is running: one rank of the job says so, once.
void note_missing_init() noexcept;

}  // namespace venturi
