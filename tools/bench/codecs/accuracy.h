// Judges decoded floating values in higher precision than the codecs use.
#pragma once

#include "compress/codec.h"

namespace venturi {

struct Accuracy {
  double largest_error = 0;
  /// Values past a bound, and any changed bit in a NaN, in an infinity or without a bound.
  std::size_t violations = 0;
};

Accuracy compare(Element element, Bound bound, ConstBytes original, ConstBytes decoded);

/// Largest minus smallest value, without NaN, infinities and fill values; zero if there is none.
double valid_range(Element element, ConstBytes values);

}  // namespace venturi
