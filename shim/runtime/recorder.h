// Tells the user what happened: a line for each call, and the job's report at its end.
#pragma once

#include <mpi.h>

#include <chrono>
#include <memory>
#include <mutex>

#include "config/settings.h"
#include "config/report/statistics.h"

namespace venturi {

struct NodeMap;

/// Whether these settings ask for a report or a summary.
bool wants_totals(const Settings& settings);

class Recorder {
 public:
  using Clock = std::chrono::steady_clock;

  /// Collective on the job's private communicator, like `publish`.
  Recorder(Settings settings, MPI_Comm job, Clock::time_point start);

  /// Whether it needs to hear of every call.
  [[nodiscard]] bool recording() const { return statistics_ || settings_.log == LogLevel::trace; }

  /// Of a call that ends now. `sample` is what this rank contributed, in observe mode.
  void record(CallRecord record, Clock::time_point start, const Policy& policy, Element element,
              ConstBytes sample);
  void learn(const RaceResult& result);
  void publish(const NodeMap& nodes) noexcept;

 private:
  void merge_at_rank_0();

  Settings settings_;
  MPI_Comm job_;
  std::string problem_said_;
  Clock::time_point start_;
  Clock::time_point counted_until_;
  std::mutex mutex_;
  std::unique_ptr<Statistics> statistics_;
  std::unique_ptr<Workspace> workspace_;
};

}  // namespace venturi
