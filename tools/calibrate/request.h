// What the user asks of `venturi calibrate`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/calibration.h"
#include "tools/calibrate/answer.h"

namespace venturi::calibrate {

/// As the user typed it, and an empty string was not given. The runs fill in the rest of the
/// `Calibration`, which the policy then stores.
struct Request : Calibration {
  /// The policy of --confirm.
  std::string confirmed_path;
  /// The program and its arguments.
  std::vector<std::string> words;
  std::string policy_path = "calibrated.toml";
  std::string html_path;
  int max_runs = 12;
  std::optional<double> timeout_seconds;
  bool force = false;

  [[nodiscard]] Tolerance tolerances() const { return {tolerance, abs_tolerance}; }
  /// Takes from a stored calibration what the flags leave open.
  void judge_as(const Calibration& stored);
};

/// Throws std::runtime_error with this message for the user.
void require(bool holds, const std::string& otherwise);

/// That the flags make sense together, and that the files can be written.
void check_request(const Request& request);

/// That this file of the request may be written.
void check_output(const std::string& path, const Request& request);

}  // namespace venturi::calibrate
