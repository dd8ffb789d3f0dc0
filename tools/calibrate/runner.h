// Runs the user's program once, keeps its output, and judges its answer.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "config/report/report.h"
#include "tools/calibrate/native_output.h"
#include "tools/calibrate/process.h"
#include "tools/calibrate/request.h"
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
  /// How often each answer was printed.
  std::vector<std::size_t> counts;
  NonFinite non_finite;
  std::optional<Deviation> deviation;
  /// Of the numbers that are not answers, in a run with a bound that has passed or has answers.
  std::optional<NumberChange> change;
  /// None unless the program ended well.
  std::optional<Report> report;

  [[nodiscard]] bool fails_by_other_number() const { return change && failure == change->message; }
};

class Runner {
 public:
  /// Checks the request, makes a new folder for the runs, and saves the standard input there.
  explicit Runner(const Request& request);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  /// As a shell would take it, with the file that is its standard input.
  [[nodiscard]] std::string command_line() const;
  /// The answers that runs without a bound printed a varying number of times.
  [[nodiscard]] const std::vector<std::string>& any_count() const { return any_count_; }

  /// The first of these gives the answers that all later runs are held to.
  Run observe();
  Run run(const Trial& trial, const std::string& policy);

  /// Sets the run's `change`, and fails it by that unless it has failed otherwise. A later native
  /// run may lead to another result.
  void compare_other_numbers(Run& run) const;

  /// From the next run on.
  void treat_ranks_as_nodes() { ranks_as_nodes_ = true; }

 private:
  [[nodiscard]] Run begin_run();
  Exit launch(Run& run, const std::vector<std::string>& flags, std::optional<double> limit);
  [[nodiscard]] std::string read_answers(Run& run, std::span<const std::string> texts) const;
  [[nodiscard]] std::string compare_with_native(Run& run);
  [[nodiscard]] std::string compare_counts(const Run& run);
  void compare_other_numbers(Run& run, std::span<const std::string> texts) const;
  void learn_other_numbers(const Run& run, std::vector<std::string> texts);
  [[nodiscard]] std::string run_check(const Run& run) const;

  const Request& request_;
  std::vector<std::string> launcher_;
  std::vector<Pattern> patterns_;
  std::vector<Pattern> ignored_;
  std::vector<std::string> any_count_;
  std::filesystem::path folder_;
  std::filesystem::path input_;
  int runs_ = 0;
  bool ranks_as_nodes_ = false;
  std::optional<Run> reference_;
  std::optional<NativeOutput> native_output_;
  /// The most that a native run printed.
  NonFinite native_non_finite_;
  double slowest_native_seconds_ = 0;
};

}  // namespace venturi::calibrate
