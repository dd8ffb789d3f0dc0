// What a calibration found: as lines on the terminal, as a policy's comments, and as a page.
#pragma once

#include "config/report/describe.h"
#include "tools/calibrate/runner.h"
#include "tools/calibrate/targets.h"

namespace venturi::calibrate {

struct Findings {
  const Request& request;
  /// False on one node, where times say nothing of a network.
  bool timed = true;
  /// Of an empty report until the search begins.
  Targets targets{{}, false};
  /// A native one first. Each native one has a report.
  std::vector<Run> runs;
  /// None if a stored policy was confirmed, and nothing was searched.
  std::optional<Conclusion> conclusion;
};

std::vector<double> native_seconds(const Findings& findings);

/// Of the latest run.
std::string progress_line(const Findings& findings);

/// Which calls carry the time.
std::string kinds_line(const Findings& findings);

Section runs_table(const Findings& findings);
std::string verdict(const Findings& findings);
/// What was guessed, and what stays lossless.
std::vector<std::string> notes(const Findings& findings);
/// Why the runs may have missed an error, or have seen one where there is none.
std::vector<std::string> warnings(const Findings& findings);
/// The verdict, its evidence and the runs, as comments of a policy.
std::string comments(const Findings& findings);
/// Those that the conclusion supports.
std::vector<Rule> concluded_rules(const Findings& findings);
std::string page(const Findings& findings);

}  // namespace venturi::calibrate
