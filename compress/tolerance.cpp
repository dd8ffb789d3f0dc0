#include "compress/tolerance.h"

#include <algorithm>
#include <cmath>

namespace venturi {

Tolerance tolerance_of(Element element, Bound bound, double scale) {
  if (!is_floating(element)) return {};
  Tolerance tolerance{.absolute = bound.absolute,
                      .relative = std::min(bound.relative, 0.5),
                      .keeps_whole_numbers = keeps_whole_numbers(element, bound)};
  if (bound.range > 0) {
    // The product may have been rounded up.
    const double allowed = std::nextafter(bound.range * scale, 0.0);
    if (!(allowed > 0)) return {};
    tolerance.absolute = bound.absolute > 0 ? std::min(bound.absolute, allowed) : allowed;
    tolerance.smallest_exact = smallest_fill_value;
    tolerance.prefers_power_of_two = true;
  }
  return tolerance;
}

}  // namespace venturi
