// Everything that the user sets for a job: the policy file and the VENTURI_ variables.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "config/policy.h"

namespace venturi {

enum class Mode : std::uint8_t { on, off, observe, verify };
enum class LogLevel : std::uint8_t { warn, info, trace };

/// Its text is the whole message for the user, without the "venturi: " in front.
struct ConfigError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Settings {
  /// With the variables applied.
  Policy policy;
  Mode mode = Mode::on;
  LogLevel log = LogLevel::warn;
  /// Empty if no report is wanted.
  std::string report_path;
  /// To be printed once a job, such as a misspelt variable.
  std::vector<std::string> warnings;
};

/// From NAME=VALUE strings ending in null, like `environ`. Throws ConfigError.
Settings load_settings(const char* const* environment);

/// The same, with `toml` in place of the file that VENTURI_POLICY names.
Settings load_settings(const char* const* environment, std::string_view toml);

/// All that a job's ranks must have alike (version, mode, every rule's effective keys), one fact a
/// line and the same for every spelling, so that the first line that differs names a difference.
std::string describe_agreement(const Settings& settings);

}  // namespace venturi
