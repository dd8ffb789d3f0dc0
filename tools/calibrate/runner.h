// Runs the user's program once, keeps its output, and judges its answer.
#pragma once

#include <filesystem>

#include "shim/report/report.h"
#include "tools/calibrate/calibrate.h"
#include "tools/calibrate/process.h"
#include "tools/calibrate/search.h"

namespace venturi::calibrate {

struct Run {
  /// None for a native run.
  std::optional<Trial> trial;
  std::filesystem::path folder;
  /// Why the run did not keep the answer; empty if it did.
  std::string failure;
  std::vector<double> answers;
  /// Of each answer, as it was printed.
  std::vector<double> last_digits;
  std::optional<Deviation> deviation;
  /// None unless the program ended well.
  std::optional<Report> report;
};

class Runner {
 public:
  /// Checks the request, makes a new folder for the runs, and saves the standard input there.
  explicit Runner(const Request& request);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  /// The first of these gives the answers that all later runs are held to.
  Run observe();
  Run run(const Trial& trial, const std::string& policy);

  /// From the next run on.
  void treat_ranks_as_nodes() { ranks_as_nodes_ = true; }

 private:
  [[nodiscard]] Run begin_run();
  Exit launch(Run& run, const std::vector<std::string>& flags, std::optional<double> limit);
  [[nodiscard]] std::string judge(Run& run, std::span<const std::string> texts) const;
  [[nodiscard]] std::string run_check(const Run& run) const;

  const Request& request_;
  std::vector<std::string> launcher_;
  std::vector<Pattern> patterns_;
  std::filesystem::path folder_;
  std::filesystem::path input_;
  int runs_ = 0;
  bool ranks_as_nodes_ = false;
  std::optional<Run> reference_;
  double slowest_native_seconds_ = 0;
};

}  // namespace venturi::calibrate
