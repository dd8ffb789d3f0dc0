// `venturi calibrate`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/calibrate/answer.h"

namespace venturi::calibrate {

/// As the user typed it. An empty string was not given.
struct Request {
  std::string launcher;
  /// The policy of --confirm.
  std::string confirmed_path;
  std::vector<std::string> program;
  std::vector<std::string> answers;
  /// Those of `answers` that a stored calibration found to be printed a varying number of times.
  std::vector<std::string> any_count;
  std::string answer_file;
  Tolerance tolerance;
  std::string check;
  std::string policy_path = "calibrated.toml";
  std::string html_path;
  int max_runs = 12;
  std::optional<double> timeout_seconds;
  bool force = false;
};

void calibrate(Request request);

}  // namespace venturi::calibrate
