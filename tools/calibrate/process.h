// Runs a command so that none of its processes on this machine outlives it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace venturi::calibrate {

/// Quotes and backslashes group words as in a shell, but nothing is expanded.
std::vector<std::string> split_words(std::string_view text);

struct Command {
  std::vector<std::string> words;
  std::filesystem::path input;
  /// Both are created.
  std::filesystem::path output;
  std::filesystem::path errors;
  std::optional<double> limit_seconds;
};

struct Exit {
  /// As a shell gives it: 128 more than a signal's number, and 127 if the command did not start.
  int status = 0;
  bool timed_out = false;
  double seconds = 0;
};

/// After SIGINT, SIGTERM or SIGHUP it ends the command's processes, and then this one by that
/// signal.
Exit run_to_end(const Command& command);

}  // namespace venturi::calibrate
