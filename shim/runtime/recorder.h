// Hears of calls of every form, and tells the user what happened: a line for each call, and the
// job's report at its end.
#pragma once

#include <mpi.h>

#include <chrono>
#include <memory>
#include <mutex>

#include "config/report/statistics.h"
#include "config/settings.h"
#include "shim/control.h"
#include "shim/datatype/user_buffer.h"
#include "shim/runtime/outcome.h"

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

  /// Observe mode samples the data of no smaller call.
  static constexpr std::uint64_t worth_sampling = 4096;

  struct Entry {
    Call call;
    /// `small` may stand for any cause for which the policy takes no call of this size.
    Reason reason = Reason::not_handled;
    int rule = Decision::no_rule;
    Outcome outcome;
  };

  /// Of a call that ends now. An accelerated one must come here even if nothing is recording.
  /// `observed` is what this rank contributed, in observe mode.
  void record(Entry entry, Clock::time_point start, const Policy& policy,
              const UserBuffer& observed = {});
  /// Of a call that was timed for a race, with the result if that ended it.
  void record_trial(const std::optional<RaceResult>& result);
  void record_init(Clock::duration time) { traffic_.init_time = time; }

  [[nodiscard]] Traffic traffic();
  void publish(const NodeMap& nodes) noexcept;

 private:
  void count_traffic(const Outcome& outcome);
  void merge_at_rank_0();

  Settings settings_;
  MPI_Comm job_;
  std::string problem_said_;
  Clock::time_point start_;
  Clock::time_point counted_until_;
  std::mutex mutex_;
  Traffic traffic_;
  std::unique_ptr<Statistics> statistics_;
  std::unique_ptr<Workspace> workspace_;
};

}  // namespace venturi
