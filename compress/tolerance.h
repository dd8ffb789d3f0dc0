// What a bound means for the values of one chunk.
#pragma once

#include <limits>

#include "compress/survey.h"

namespace venturi {

/// Subnormal numbers arrive exactly under any tolerance: programs keep integers there, bit for bit.
struct Tolerance {
  /// As in `Bound`, but `absolute` takes in `range`.
  double absolute = 0;
  double relative = 0;
  /// Values up to the floor, and from the ceiling on, arrive exactly.
  double floor = -std::numeric_limits<double>::infinity();
  double ceiling = std::numeric_limits<double>::infinity();
  /// So do whole numbers up to `largest_kept_whole_number`.
  bool keeps_whole_numbers = false;
  /// The tolerance differs from chunk to chunk, so grids should contain each other.
  bool prefers_power_of_two = false;

  [[nodiscard]] bool allows_loss() const { return absolute > 0 || relative > 0; }
  /// Rare extremes are left to the caller.
  void keep_common_extremes(const Survey& survey) {
    if (survey.lowest.is_common()) floor = survey.lowest.value;
    if (survey.highest.is_common()) ceiling = survey.highest.value;
  }
};

/// The survey that `tolerance_of` needs for a chunk that may lose what the encoding's bound allows.
Survey survey_for(const Encoding& encoding, ConstBytes chunk);

/// It keeps the common extremes. Only `Bound::range` cannot do with an empty survey.
Tolerance tolerance_of(const Encoding& encoding, const Survey& survey);

}  // namespace venturi
