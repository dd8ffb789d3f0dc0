#include "compress/tolerance.h"

#include <algorithm>
#include <cmath>

namespace venturi {
namespace {

// Whole numbers this many times larger than the other values cost less as escapes than on their
// grid, where they would widen the codes of all their neighbours.
constexpr double far_off_factor = 256;

}  // namespace

Survey survey_for(const Encoding& encoding, ConstBytes chunk) {
  return survey_of(encoding.element, chunk, smallest_certain_fill(encoding.bound),
                   encoding.bound.range > 0 && !encoding.scale);
}

Tolerance tolerance_of(const Encoding& encoding, const Survey& survey) {
  if (!is_floating(encoding.element)) return {};
  const Bound bound = encoding.bound;
  Tolerance tolerance{
      .absolute = bound.absolute,
      .relative = std::min(bound.relative, 0.5),
      .keeps_whole_numbers = !is_single(encoding.element) && survey.may_hold_whole_numbers};
  if (bound.range > 0) {
    // The product may have been rounded up.
    const double allowed = std::nextafter(bound.range * encoding.scale.value_or(survey.scale), 0.0);
    if (!(allowed > 0)) return {};
    tolerance.absolute = bound.absolute > 0 ? std::min(bound.absolute, allowed) : allowed;
    tolerance.prefers_power_of_two = true;
    const double largest = std::max({std::abs(survey.lowest.value), std::abs(survey.highest.value),
                                     encoding.scale.value_or(0)});
    tolerance.ceiling = std::min(smallest_fill_value, far_off_factor * largest);
    tolerance.floor = -tolerance.ceiling;
  }
  tolerance.keep_common_extremes(survey);
  return tolerance;
}

}  // namespace venturi
