// The candidates that `venturi tune` races, and the policy that it makes of their times.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "config/calibration.h"
#include "config/policy.h"
#include "tools/bench/result.h"

namespace venturi::bench {

/// The policy that tuning starts from. A tuned rule is a narrower copy of one of its rules.
struct StartingPolicy {
  /// The comments at the head of its file.
  std::string comments;
  std::vector<Rule> rules;
  std::vector<Calibration> calibrations;

  static StartingPolicy parse(std::string_view toml, std::string_view origin);
};

/// One collective at one size. The first pass races the default, and each later one changes one
/// thing about the best candidate so far. The last passes race the winner and the default afresh,
/// since the best of many noisy figures is too good.
class Cell {
 public:
  /// Enough for the collective with the most algorithms.
  static int passes();
  static bool confirms(int pass);

  explicit Cell(Case c, const StartingPolicy& start = {}, int ranks = 1, int nodes = 1);

  [[nodiscard]] const Case& measured() const { return case_; }
  /// The rule of the starting policy that takes these calls, if any.
  [[nodiscard]] std::optional<std::size_t> origin() const { return origin_; }
  /// That rule has a bound, which no tuned rule may drop.
  [[nodiscard]] bool has_bound() const { return default_.stated_bound().allows_loss(); }

  /// Empty if this pass has nothing to try here.
  [[nodiscard]] std::optional<Action> challenger(int pass) const;
  /// A policy that gives every call to the candidate.
  [[nodiscard]] std::string trial_policy(const Action& candidate) const;
  /// `rule` is the candidate's, with the user's variables applied.
  void record(int pass, const Rule& rule, const Result& result);

  struct Best {
    Rule rule;
    Speedup speedup;
    std::uint64_t rule_bytes = 0;
  };
  /// The winner if it beat the default in each fresh race, and else the default. The figure is the
  /// lowest fresh one. Empty unless it was raced afresh.
  [[nodiscard]] std::optional<Best> confirmed() const;
  /// Every candidate was slower than native, beyond the noise.
  [[nodiscard]] bool all_lost() const { return all_lost_; }

 private:
  Case case_;
  std::optional<std::size_t> origin_;
  Rule default_;
  std::optional<Best> best_;
  bool best_is_default_ = true;
  std::vector<Best> fresh_winners_;
  std::vector<Best> fresh_defaults_;
  bool all_lost_ = true;
};

/// Such as "chain (codec raw)".
std::string title(const Action& candidate);

/// `cells` are in rising order of size.
std::string tuned_policy(const Configuration& configuration, std::span<const Cell> cells,
                         const StartingPolicy& start = {});

}  // namespace venturi::bench
