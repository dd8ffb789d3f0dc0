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

long double value_at(ConstBytes values, std::size_t at, std::size_t word_bytes) {
  if (word_bytes == sizeof(float)) return load_as<float>(&values[at]);
  return load_as<double>(&values[at]);
}

/// Not `largest_magnitude`, which is among what is judged.
long double scale_for_range(ConstBytes values, std::size_t word_bytes) {
  long double largest = 0;
  for (std::size_t at = 0; at + word_bytes <= values.size(); at += word_bytes) {
    const long double size = std::abs(value_at(values, at, word_bytes));
    if (size < smallest_fill_value) largest = std::max(largest, size);
  }
  return largest;
}

bool must_keep_its_value(long double value, Element element, Bound bound) {
  const long double size = std::abs(value);
  return size < (is_single(element) ? FLT_MIN : DBL_MIN) ||
         (bound.range > 0 && size >= smallest_fill_value) ||
         (keeps_whole_numbers(element, bound) && size <= largest_kept_whole_number &&
          size == std::floor(size));
}

}  // namespace

Accuracy compare(Element element, Bound bound, ConstBytes original, ConstBytes decoded) {
  const std::size_t word_bytes = word_bytes_of(element);
  const long double scale = bound.range > 0 ? scale_for_range(original, word_bytes) : 0;
  Accuracy accuracy;
  for (std::size_t at = 0; at < original.size(); at += word_bytes) {
    const std::size_t bytes = std::min(word_bytes, original.size() - at);
    if (std::memcmp(&original[at], &decoded[at], bytes) == 0) continue;
    if (bytes < word_bytes) {
      ++accuracy.violations;
      break;
    }
    const long double value = value_at(original, at, word_bytes);
    const long double error = std::abs(value_at(decoded, at, word_bytes) - value);
    const bool allowed = bound.allows_loss() && std::isfinite(error) &&
                         (error == 0 || !must_keep_its_value(value, element, bound)) &&
                         (bound.range == 0 || error <= bound.range * scale) &&
                         (bound.absolute == 0 || error <= bound.absolute) &&
                         (bound.relative == 0 || error <= bound.relative * std::abs(value));
    if (!allowed) ++accuracy.violations;
    accuracy.largest_error = std::max(accuracy.largest_error, static_cast<double>(error));
  }
  return accuracy;
}

double valid_range(Element element, ConstBytes values) {
  const std::size_t word_bytes = word_bytes_of(element);
  long double lowest = smallest_fill;
  long double highest = -smallest_fill;
  for (std::size_t at = 0; at + word_bytes <= values.size(); at += word_bytes) {
    const long double value = value_at(values, at, word_bytes);
    if (!(std::abs(value) < smallest_fill)) continue;
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  return std::max(0.0, static_cast<double>(highest - lowest));
}

}  // namespace venturi
