// Which policy to run next, and which to keep. It starts no process and reads no clock.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace venturi::calibrate {

/// A `range_error` is ten to one of these powers.
inline constexpr int tightest_power = -14;
inline constexpr int loosest_power = -2;

/// For each kind of call, the power of its bound; none if it is lossless.
using Powers = std::vector<std::optional<int>>;

/// The share of the run that each bound is expected to save on one kind of call, beyond what
/// lossless coding saves.
class Prospect {
 public:
  double& at(int power) { return shares_.at(std::size_t(power - tightest_power)); }
  [[nodiscard]] double at(int power) const {
    return shares_.at(std::size_t(power - tightest_power));
  }

 private:
  std::array<double, loosest_power - tightest_power + 1> shares_{};
};

/// `stored` is the run of `--confirm`, which comes before any search and has no `powers`.
enum class Purpose : std::uint8_t { lossless, search, confirm, stored };

struct Trial {
  Purpose purpose = Purpose::lossless;
  Powers powers;
  /// The kind whose bound is searched for.
  std::size_t kind = 0;
};

struct Outcome {
  bool kept_answer = false;
  /// The deviation as a multiple of the tolerance, if the run gave a number.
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

/// Runs losslessly, then searches one kind of call after another, each with the earlier ones at
/// their final bounds. So a kind that bears no error costs the others nothing.
class Search {
 public:
  struct Options {
    /// One for each kind, the most promising first.
    std::vector<Prospect> prospects;
    /// At least `fewest_runs`.
    int runs = 0;
    int first_power = 0;
    /// Of the native runs. None if times say nothing about a network.
    std::vector<double> native_seconds;
  };
  static constexpr int fewest_runs = 3;

  explicit Search(Options options);

  /// Empty when `conclusion` is final.
  [[nodiscard]] const std::optional<Trial>& next() const { return next_; }
  /// Of the trial that `next` gave.
  void record(const Outcome& outcome);
  [[nodiscard]] const Conclusion& conclusion() const { return conclusion_; }

 private:
  void begin_kind(std::size_t kind);
  void try_power(int power);
  void narrow(int power, const Outcome& outcome);
  void confirm();
  void judge(const Outcome& outcome);
  void conclude();
  [[nodiscard]] std::optional<int> with_margin(std::size_t kind, int passed) const;

  Options options_;
  int runs_left_;
  std::optional<Trial> next_;
  Conclusion conclusion_;
  Powers powers_;
  int lossless_runs_ = 0;
  std::vector<double> lossless_seconds_;
  /// Of the runs that confirmed `powers_`.
  std::vector<double> bounded_seconds_;

  // Of the kind that is being searched. Only powers between `passed_` and `failed_` are open.
  std::size_t kind_ = 0;
  int kind_runs_left_ = 0;
  int passed_ = 0;
  int failed_ = 0;
};

}  // namespace venturi::calibrate
