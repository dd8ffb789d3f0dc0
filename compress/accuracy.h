// Judges decoded floating values in higher precision than the codecs use.
#pragma once

#include "compress/codec.h"

namespace venturi {

struct Accuracy {
  double largest_error = 0;
  /// Values past a bound, and those that changed although they must arrive exactly.
  std::size_t violations = 0;
};

/// `bound.range` is a share of the largest magnitude in `original`.
Accuracy compare(Element element, Bound bound, ConstBytes original, ConstBytes decoded);

/// Largest minus smallest value, without NaN, infinities and fill values; zero if there is none.
double valid_range(Element element, ConstBytes values);

}  // namespace venturi
