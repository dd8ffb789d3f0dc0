// A policy's `[[calibration]]` table: how `venturi calibrate` judged a program's runs, so that
// `--confirm` can judge more of them alike.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "config/program.h"

namespace venturi {

struct Calibration {
  std::string program;
  /// These two are only shown, as parts of a command line.
  std::string launcher;
  std::string command;
  std::vector<std::string> answers;
  /// Those of `answers` that runs without a bound printed a varying number of times.
  std::vector<std::string> any_count;
  /// Patterns of the lines whose numbers may change.
  std::vector<std::string> ignored;
  std::string answer_file;
  std::optional<double> tolerance;
  std::optional<double> abs_tolerance;
  std::string check;
};

struct CalibrationKey {
  std::string_view name;
  std::variant<std::string Calibration::*, std::vector<std::string> Calibration::*,
               std::optional<double> Calibration::*>
      member;
};

inline constexpr std::array<CalibrationKey, 10> calibration_keys{{
    {"program", &Calibration::program},
    {"launcher", &Calibration::launcher},
    {"command", &Calibration::command},
    {"answer", &Calibration::answers},
    {"any_count", &Calibration::any_count},
    {"ignore", &Calibration::ignored},
    {"answer_file", &Calibration::answer_file},
    {"tolerance", &Calibration::tolerance},
    {"abs_tolerance", &Calibration::abs_tolerance},
    {"check", &Calibration::check},
}};

/// The table that reads back as this, whatever bytes its texts hold.
std::string to_toml(const Calibration& calibration);

/// The command line that tries the policy on a job of this program and size.
std::string confirm_command(const std::string& policy_path,
                            std::span<const Calibration> calibrations, const Program& program,
                            int ranks);

}  // namespace venturi
