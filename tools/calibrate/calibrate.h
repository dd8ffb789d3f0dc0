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
  std::vector<std::string> program;
  std::vector<std::string> answers;
  std::string answer_file;
  Tolerance tolerance;
  std::string check;
  std::string policy_path = "calibrated.toml";
  std::string html_path;
  int max_runs = 12;
  std::optional<double> timeout_seconds;
  bool force = false;
};

void calibrate(const Request& request);

}  // namespace venturi::calibrate
