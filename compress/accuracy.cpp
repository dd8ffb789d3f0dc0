#include "compress/accuracy.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "compress/element.h"
#include "compress/frame.h"

namespace venturi {
namespace {

// The usual fill values start at 1e20.
constexpr double smallest_fill = 1e19;

double value_at(ConstBytes values, std::size_t at, std::size_t word_bytes) {
  if (word_bytes == sizeof(float)) return load_as<float>(&values[at]);
  return load_as<double>(&values[at]);
}

template <class Visit>
void for_each_value(Element element, ConstBytes values, Visit visit) {
  const std::size_t word_bytes = word_bytes_of(element);
  for (std::size_t at = 0; at + word_bytes <= values.size(); at += word_bytes) {
    visit(value_at(values, at, word_bytes));
  }
}

}  // namespace

Marks::Marks(Element element, Bound bound, ConstBytes message)
    : single_(is_single(element)), smallest_certain_fill_(smallest_certain_fill(bound)) {
  if (!is_floating(element)) return;
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;
  std::array<std::optional<double>, 2> fills;
  for_each_value(element, message, [&](double value) {
    // Zeros and subnormal numbers can be extremes, lest the smallest other value pass for one.
    if (arrives_exactly(value) && !(std::abs(value) < 1)) return;
    if (value <= lowest) fills[0] = value == lowest ? std::optional(value) : std::nullopt;
    if (value >= highest) fills[1] = value == highest ? std::optional(value) : std::nullopt;
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  });
  fills_ = fills;
  for_each_value(element, message, [&](double value) {
    if (!arrives_exactly(value)) scale_ = std::max(scale_, std::abs(value));
  });
}

bool Marks::arrives_exactly(double value) const {
  const double size = std::abs(value);
  return size < (single_ ? FLT_MIN : DBL_MIN) || !(size < smallest_certain_fill_) ||
         (!single_ && is_kept_whole_number(value)) || value == fills_[0] || value == fills_[1];
}

Accuracy compare(Element element, Bound bound, ConstBytes original, ConstBytes decoded) {
  const std::size_t word_bytes = word_bytes_of(element);
  const Marks marks(element, bound, original);
  const long double scale = marks.scale();
  Accuracy accuracy;
  for (std::size_t at = 0; at < original.size(); at += word_bytes) {
    const std::size_t bytes = std::min(word_bytes, original.size() - at);
    if (std::memcmp(&original[at], &decoded[at], bytes) == 0) continue;
    if (bytes < word_bytes) {
      ++accuracy.violations;
      break;
    }
    const double value = value_at(original, at, word_bytes);
    const long double precise = value;
    const long double error = std::abs(value_at(decoded, at, word_bytes) - precise);
    const bool allowed = bound.allows_loss() && std::isfinite(error) &&
                         (error == 0 || !marks.arrives_exactly(value)) &&
                         (bound.range == 0 || error <= bound.range * scale) &&
                         (bound.absolute == 0 || error <= bound.absolute) &&
                         (bound.relative == 0 || error <= bound.relative * std::abs(precise));
    if (!allowed) ++accuracy.violations;
    accuracy.largest_error = std::max(accuracy.largest_error, static_cast<double>(error));
  }
  return accuracy;
}

double valid_range(Element element, ConstBytes values) {
  double lowest = smallest_fill;
  double highest = -smallest_fill;
  for_each_value(element, values, [&](double value) {
    if (!(std::abs(value) < smallest_fill)) return;
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  });
  return std::max(0.0, highest - lowest);
}

}  // namespace venturi
