// The policy file of `--confirm`. Its text is edited in place, so that comments and the user's own
// changes stay.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "config/policy_file.h"

namespace venturi::calibrate {

struct Job {
  std::string program;
  int ranks = 0;
};

class StoredPolicy {
 public:
  /// Throws ConfigError.
  StoredPolicy(std::string text, std::string path);

  [[nodiscard]] const std::string& text() const { return text_; }

  [[nodiscard]] bool has_calibrations() const { return !document_.calibrations.empty(); }
  /// The only one, or the one whose program the command names. Null if there is no such.
  [[nodiscard]] const Calibration* calibration_for(const std::vector<std::string>& command) const;

  [[nodiscard]] bool has_job_ranks() const;
  [[nodiscard]] bool has_job_ranks(const std::string& program) const;
  [[nodiscard]] bool has_rules(const std::string& program) const;

  /// The rules of the job's size if it is listed, and else of the nearest size that has a bound.
  [[nodiscard]] std::vector<Rule> rules_to_try(const Job& job) const;

  /// The text with the job's size added to these of its rules.
  [[nodiscard]] std::string with_size(std::span<const Rule> rules, const Job& job) const;
  /// The text in which only these new rules list the job's size. A stored rule that listed no other
  /// becomes a comment.
  [[nodiscard]] std::string with_own_rules(std::span<const Rule> rules, const Job& job) const;
  /// A result of those two, with more lines at its end.
  [[nodiscard]] std::string with_ending(const std::string& text, const std::string& lines) const;

 private:
  [[nodiscard]] std::string in_own_line_ends(const std::string& lines) const;
  [[nodiscard]] std::string checked(std::string text) const;

  std::string text_;
  std::string path_;
  PolicyDocument document_;
};

}  // namespace venturi::calibrate
