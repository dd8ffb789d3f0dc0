// Tells the user what happened: a line for each call, and the job's report at its end.
#pragma once

#include <mpi.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>

#include "config/settings.h"
#include "shim/report/ledger.h"

namespace venturi {

class Journal {
 public:
  Journal(Settings settings, bool has_world, int ranks);

  /// Whether this rank keeps a ledger.
  [[nodiscard]] bool counting() const { return ledger_ != nullptr; }
  /// Whether it needs to hear of every call.
  [[nodiscard]] bool watching() const { return counting() || settings_.log == LogLevel::trace; }

  /// From a handshake among `ranks` ranks of this job.
  void note_handshake(int ranks, bool all_counting);

  /// `sample` is what this rank contributed, in observe mode.
  void record(const CallRecord& record, const Policy& policy, Element element = Element::bytes,
              ConstBytes sample = {});
  void learn(const Lesson& lesson);

 private:
  enum class Others : std::uint8_t { unknown, all_count, some_do_not };

  void publish_at_end();
  void publish() noexcept;
  /// Adds all ranks' ledgers to that of rank 0. False if some did not come.
  bool merge_ledgers();

  Settings settings_;
  std::string problem_said_;
  bool has_world_;
  int ranks_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<Others> others_ = Others::unknown;
  std::mutex mutex_;
  std::unique_ptr<Ledger> ledger_;
  std::unique_ptr<Workspace> workspace_;
};

}  // namespace venturi
