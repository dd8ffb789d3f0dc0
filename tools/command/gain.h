// What an observed run would gain from Venturi, by a model that docs/reports.md states.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "config/decide.h"
#include "config/report/report.h"

namespace venturi {

struct BoundKind {
  std::string_view key;
  std::vector<RatioAtBound> SampleReport::*ladder;
};
inline constexpr BoundKind absolute_bounds{"abs_error", &SampleReport::abs_error};
inline constexpr BoundKind relative_bounds{"rel_error", &SampleReport::rel_error};
inline constexpr BoundKind range_bounds{"range_error", &SampleReport::range_error};

/// In the order in which they are offered: first the one that needs no scale.
inline constexpr std::array bound_kinds{range_bounds, absolute_bounds, relative_bounds};

/// Below this share of the run a saving drowns in the noise.
inline constexpr double smallest_gain = 0.02;

/// Whether the policy would have accelerated the row's calls, given a bound and the keys
/// `point_to_point` and `nonblocking`.
inline bool is_candidate(const RowReport& row) { return row.reason == "observing"; }

/// Of all its calls on all ranks.
inline double bytes_of(const RowReport& row) { return row.mean_bytes * double(row.rank_calls); }

/// A typical call of the row, without its op; none if no rule can take such calls.
std::optional<Call> call_of(const RowReport& row);

/// Sends that only a rule with a lower `min_bytes` takes.
bool has_small_sends(const RowReport& row);

/// The lossless ratio where `bound` is zero or too tight to help.
double ratio_at(const SampleReport& samples, BoundKind kind, double bound);

/// The ratio at which the row's calls would travel. A zero bound stands for lossless.
double wire_ratio(const RowReport& row, BoundKind kind, double bound);

/// A looser bound leaves not even the first digit of the largest value.
double loosest_useful(const SampleReport& samples, BoundKind kind);

/// The row's bounds that leave something of its values, from the loosest.
std::vector<RatioAtBound> useful_bounds(const SampleReport& samples, BoundKind kind);

/// Such as "41%".
std::string percent_of_run(const Report& report, double seconds);

/// The report as if the program had declared its bytes as the reals that they look like.
Report with_bytes_as_reals(Report report);

/// The seconds that a run would save. The report must outlive it.
class Estimate {
 public:
  explicit Estimate(const Report& report);

  /// What the row's calls cost, with their share of the time in receives and waits.
  [[nodiscard]] double seconds_in(const RowReport& row) const;

  /// A zero bound stands for lossless, at the thresholds that a lossless run has. Sends and
  /// nonblocking calls count as if their keys were given.
  [[nodiscard]] double saved_in(const RowReport& row, BoundKind kind = range_bounds,
                                double bound = 0) const;
  [[nodiscard]] double saved(BoundKind kind = range_bounds, double bound = 0) const;

  /// With no settings at all.
  [[nodiscard]] double saved_by_default() const;

 private:
  [[nodiscard]] double wire_seconds(const RowReport& row, const Call& call) const;

  const Report& report_;
  /// Of the sends and nonblocking calls between nodes, and of the calls that complete them.
  double pending_seconds_ = 0;
  double pending_bytes_ = 0;
};

}  // namespace venturi
