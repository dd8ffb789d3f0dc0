// Hears of calls of every form, and tells the user what happened: a line for each call, and the
// job's report at its end.
#pragma once

#include <mpi.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "config/report/site_statistics.h"
#include "config/report/statistics.h"
#include "config/settings.h"
#include "shim/control.h"
#include "shim/datatype/user_buffer.h"
#include "shim/runtime/outcome.h"

namespace venturi {

struct NodeMap;
class SiteObserver;

/// Whether these settings ask for a report or a summary.
bool wants_totals(const Settings& settings);

class Recorder {
 public:
  using Clock = std::chrono::steady_clock;

  /// Collective on the job's private communicator, like `publish`.
  Recorder(Settings settings, MPI_Comm job, Clock::time_point start);
  ~Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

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
    /// From `callers_for`, for a request that starts later than the program made it.
    std::shared_ptr<const CallStack> callers;
  };

  /// Those of the call that this thread is in; null unless such calls are counted by site.
  [[nodiscard]] std::shared_ptr<const CallStack> callers_for(Reason reason);

  /// Of a call that ends now. An accelerated one must come here even if nothing is recording.
  /// `observed` is what this rank contributed, in observe mode.
  void record(Entry entry, Clock::time_point start, const Policy& policy,
              const UserBuffer& observed = {});
  /// Of a call that was timed for a race, with the result if that ended it.
  void record_trial(const std::optional<RaceResult>& result);
  void record_init(Clock::duration time) { traffic_.init_time = time; }

  [[nodiscard]] Traffic traffic();
  /// `rule_sites` counts on rank 0.
  void publish(const NodeMap& nodes, std::vector<std::vector<RuleSiteReport>> rule_sites) noexcept;

 private:
  void count_traffic(const Outcome& outcome);
  [[nodiscard]] WaitingReport compare_waiting() const;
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
  /// In observe mode, if there is to be a report.
  std::unique_ptr<SiteObserver> sites_;
};

}  // namespace venturi
