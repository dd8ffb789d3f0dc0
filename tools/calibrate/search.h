// Which policy to run next, and which to keep. It starts no process and reads no clock.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace venturi::calibrate {

/// A `range_error` is ten to one of these powers.
inline constexpr int tightest_power = -14;
inline constexpr int loosest_power = -2;

/// So much of a gain is as good as all of it.
inline constexpr double nearly_all = 0.97;

/// A target is a set of calls that share a bound. For each, the power of its bound; none if it has
/// no bound of its own.
using Powers = std::vector<std::optional<int>>;

/// For each target, the one that it is a part of, if any.
using Wholes = std::vector<std::optional<std::size_t>>;

/// The share of the run that each bound is expected to save on some calls, beyond what
/// lossless coding saves.
class Prospect {
 public:
  double& at(int power) { return shares_.at(std::size_t(power - tightest_power)); }
  [[nodiscard]] double at(int power) const {
    return shares_.at(std::size_t(power - tightest_power));
  }
  [[nodiscard]] double most() const { return shares_.back(); }
  Prospect& operator+=(const Prospect& other) {
    for (std::size_t i = 0; i < shares_.size(); ++i) shares_.at(i) += other.shares_.at(i);
    return *this;
  }

 private:
  std::array<double, loosest_power - tightest_power + 1> shares_{};
};

/// `stored` is the run of `--confirm`, which comes before any search and has no `powers`.
enum class Purpose : std::uint8_t { lossless, search, confirm, stored };

struct Trial {
  Purpose purpose = Purpose::lossless;
  Powers powers;
  /// The one whose bound is searched for.
  std::size_t target = 0;
};

struct Outcome {
  bool kept_answer = false;
  /// The largest move of a number as a multiple of its limit, if the run gave numbers.
  std::optional<double> tolerances;
  double seconds = 0;
  /// Whether the searched bound applied to any call. If not, the run says nothing of it.
  bool bound_applied = true;
  /// If no call was accelerated, the run was a native one.
  bool accelerated = true;
};

struct Conclusion {
  enum class Kind : std::uint8_t {
    bounded,
    lossless,         ///< No bound keeps the answer with a margin, or none is expected to gain.
    bound_no_faster,  ///< `powers` keep the answer, but lossless is as fast.
    lossless_fails,
  };
  Kind kind = Kind::lossless;
  Powers powers;
  /// Of the policy to keep, over native MPI. None if the spread of the runs would explain it.
  std::optional<double> speedup;
};

/// Runs losslessly, then searches one target after another, each with the earlier ones at
/// their final bounds. So a target that bears no error costs the others nothing. Where one bears
/// less than was hoped, its parts are searched too, which finds the one that is to blame.
class Search {
 public:
  struct Options {
    /// One for each target.
    std::vector<Prospect> prospects;
    /// At least `fewest_runs`.
    int runs = 0;
    int first_power = 0;
    /// Of the native runs. None if times say nothing about a network.
    std::vector<double> native_seconds;
    /// Empty if no target has parts.
    Wholes wholes;
  };
  static constexpr int fewest_runs = 3;

  explicit Search(Options options);

  /// Empty when `conclusion` is final.
  [[nodiscard]] const std::optional<Trial>& next() const { return next_; }
  /// Of the trial that `next` gave.
  void record(const Outcome& outcome);
  [[nodiscard]] const Conclusion& conclusion() const { return conclusion_; }

 private:
  /// A target's search, before or while it runs. Only powers between `passed` and `failed` are
  /// open.
  struct Interval {
    std::size_t target = 0;
    int first_power = 0;
    int passed = 0;
    int failed = 0;
    /// `passed` is the result of a run, of this target or of a whole that it is part of.
    bool has_passed = false;
    bool has_failed = false;
    /// The `Outcome::tolerances` of its last failure.
    std::optional<double> missed_by;
    /// The same of its whole, if that failed even under the tightest bound.
    std::optional<double> whole_missed_by;
  };

  [[nodiscard]] std::vector<std::size_t> parts_of(std::optional<std::size_t> whole) const;
  void enqueue(Interval interval);
  void begin_target();
  void end_target();
  void try_power(int power);
  void narrow(int power, const Outcome& outcome);
  void confirm();
  void judge(const Outcome& outcome);
  void conclude();
  [[nodiscard]] std::optional<int> with_margin(std::size_t target, int passed) const;

  Options options_;
  int runs_left_;
  std::optional<Trial> next_;
  Conclusion conclusion_;
  Powers powers_;
  int lossless_runs_ = 0;
  std::vector<double> lossless_seconds_;
  /// Of the runs that confirmed `powers_`.
  std::vector<double> bounded_seconds_;

  /// The most promising first.
  std::vector<Interval> waiting_;
  Interval current_;
  int target_runs_left_ = 0;
};

}  // namespace venturi::calibrate
