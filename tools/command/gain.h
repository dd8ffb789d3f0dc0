// What an observed run would gain from Venturi, by a rough model.
#pragma once

#include <array>
#include <vector>

#include "shim/report/describe.h"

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

/// Whether the policy would have accelerated the row's calls.
inline bool is_candidate(const RowReport& row) { return row.reason == "observing"; }

/// The lossless ratio where `bound` is zero or too tight to help.
double ratio_at(const SampleReport& samples, BoundKind kind, double bound);

/// The row's bounds that leave something of its values, from the loosest.
std::vector<RatioAtBound> useful_bounds(const SampleReport& samples, BoundKind kind);

/// The seconds that the run would save. A zero bound stands for lossless.
double saved_seconds(const Report& report, BoundKind kind, double bound);

/// The verdict, the samples, and what each bound would bring. None unless the run was observed.
std::vector<Section> gain_sections(const Report& report);

}  // namespace venturi
