#include "tools/bench/codecs/accuracy.h"

#include <algorithm>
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

}  // namespace

Accuracy compare(Element element, Bound bound, ConstBytes original, ConstBytes decoded) {
  const std::size_t word_bytes = word_bytes_of(element);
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
                         (value != 0 || error == 0) &&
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
