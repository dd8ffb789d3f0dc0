// Everything that the user sets for a job: the policy file and the VENTURI_ variables.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "algorithms/network.h"
#include "config/calibration.h"
#include "config/error.h"
#include "config/policy.h"

namespace venturi {

enum class Mode : std::uint8_t { on, off, observe, verify };
inline constexpr std::array<std::string_view, 4> mode_names{"on", "off", "observe", "verify"};

enum class LogLevel : std::uint8_t { warn, info, trace };
inline constexpr std::array<std::string_view, 3> log_level_names{"warn", "info", "trace"};

constexpr std::string_view name(Mode mode) { return mode_names.at(std::size_t(mode)); }
constexpr std::string_view name(LogLevel level) { return log_level_names.at(std::size_t(level)); }

/// A variable, which is VENTURI_ and its name in capitals.
struct Variable {
  std::string_view name;
  /// What its value is, such as "SIZE".
  std::string_view kind;
  std::string_view meaning;

  [[nodiscard]] std::string environment_name() const;
};

std::vector<Variable> variables();

struct Settings {
  /// With the variables applied.
  Policy policy;
  Mode mode = Mode::on;
  LogLevel log = LogLevel::warn;
  bool ranks_as_nodes = false;
  Fabric network = Fabric::automatic;
  /// Empty if there is no policy file.
  std::string policy_path;
  std::string policy_text;
  std::vector<Calibration> calibrations;
  /// Absolute, since the program may change its directory; empty if no report is wanted.
  std::string report_path;
  /// To be printed once a job, such as a misspelt variable.
  std::vector<std::string> warnings;
  /// What every rank runs, once that is known.
  Program program;

  /// Leaves only the rules for this job, and warns if that makes the policy idle or lossless, or if
  /// the variables widen its bounds.
  /// Before MPI has started the size is unknown, and the rules for all sizes stay.
  void resolve(Program common_program, std::optional<int> job_size);
};

/// From NAME=VALUE strings ending in null, like `environ`. Throws ConfigError.
Settings load_settings(const char* const* environment);

/// The same, with `toml` in place of the file that VENTURI_POLICY names.
Settings load_settings(const char* const* environment, std::string_view toml);

struct PolicyFile {
  std::string path;
  std::string text;
};

/// The same, without touching the file if VENTURI_POLICY names one that is `known` already.
Settings load_settings(const char* const* environment, const PolicyFile& known);

/// All that a job's ranks must have alike (version, mode, every rule's effective keys), one fact a
/// line and the same for every spelling, so that the first line that differs names a difference.
std::string describe_agreement(const Settings& settings);

}  // namespace venturi
