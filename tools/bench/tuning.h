// The candidates that `venturi tune` races, and the policy that it makes of their times.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "config/policy.h"
#include "tools/bench/result.h"

namespace venturi::bench {

/// One collective at one size. Each pass changes one thing about the best candidate so far.
class Cell {
 public:
  /// Enough for the collective with the most algorithms.
  static int passes();

  explicit Cell(Case c) : case_(std::move(c)) {}

  [[nodiscard]] const Case& measured() const { return case_; }
  /// Empty if this pass has nothing to try here.
  [[nodiscard]] std::optional<Action> challenger(int pass) const;
  /// `rule` is the candidate's, with the user's variables applied.
  void record(const Rule& rule, const Result& result);

  struct Best {
    Rule rule;
    Speedup speedup;
    std::uint64_t rule_bytes = 0;
  };
  [[nodiscard]] const std::optional<Best>& best() const { return best_; }
  /// Every candidate was slower than native, beyond the noise.
  [[nodiscard]] bool all_lost() const { return all_lost_; }

 private:
  Case case_;
  std::optional<Best> best_;
  bool all_lost_ = true;
};

/// Such as "chain (codec raw)".
std::string title(const Action& candidate);

/// A policy that gives every call to the candidate.
std::string trial_policy(const Action& candidate);

/// `cells` are in rising order of size.
std::string tuned_policy(const Configuration& configuration, std::span<const Cell> cells);

}  // namespace venturi::bench
