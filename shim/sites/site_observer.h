// Observe mode: gives the time and the data of calls to the places that they are made from.
#pragma once

#include <mpi.h>

#include <chrono>
#include <mutex>

#include "config/report/site_statistics.h"
#include "shim/sites/stack_walker.h"

namespace venturi {

/// Any thread may use it.
class SiteObserver {
 public:
  SiteObserver();

  /// Of the call that this thread is in.
  [[nodiscard]] CallStack callers();

  /// For a large call, which had these callers when the program made it.
  void observe(const CallStack& stack, const CallRecord& record, const Contribution& data);
  /// For any other call, which this thread is still in.
  void sample_time(CallRecord record);

  /// Collective. Only rank 0 gets the whole job's.
  [[nodiscard]] const SiteStatistics& merge_at_rank_0(MPI_Comm job);

 private:
  using Clock = std::chrono::steady_clock;

  StackWalker<CallerId> walker_;
  /// Taken after the walker's.
  std::mutex mutex_;
  SiteStatistics statistics_;
  Workspace workspace_;
  Clock::time_point start_ = Clock::now();
  Clock::duration time_on_samples_{};
  std::chrono::nanoseconds unsampled_time_{};
};

}  // namespace venturi
