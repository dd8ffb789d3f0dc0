// What a bound means for the values of one chunk.
#pragma once

#include <limits>

#include "compress/codec.h"

namespace venturi {

/// Subnormal numbers arrive exactly under any tolerance: programs keep integers there, bit for bit.
struct Tolerance {
  /// As in `Bound`, but `absolute` takes in `range`.
  double absolute = 0;
  double relative = 0;
  /// Magnitudes from here on arrive exactly.
  double smallest_exact = std::numeric_limits<double>::infinity();
  /// So do whole numbers up to `largest_kept_whole_number`.
  bool keeps_whole_numbers = false;
  /// The tolerance differs from chunk to chunk, so grids should contain each other.
  bool prefers_power_of_two = false;

  [[nodiscard]] bool allows_loss() const { return absolute > 0 || relative > 0; }
};

/// `scale` is what `bound.range` is a share of.
Tolerance tolerance_of(Element element, Bound bound, double scale);

}  // namespace venturi
