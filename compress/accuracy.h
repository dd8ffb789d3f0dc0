// Judges decoded floating values in higher precision than the codecs use.
#pragma once

#include "compress/codec.h"

namespace venturi {

/// The error contract for one message: which of its values no bound may change. Verify mode, the
/// benchmarks and the tests all judge by it. It has the codecs' rules for single values, but not
/// their survey, which is among what is judged.
class Marks {
 public:
  /// Of an empty message of doubles.
  Marks() = default;
  /// A message that is not floating has no fill value and no scale.
  Marks(Element element, Bound bound, ConstBytes message);

  /// But for the sign of a zero.
  [[nodiscard]] bool arrives_exactly(double value) const;
  /// The largest magnitude among the other values, which `Bound::range` is a share of.
  [[nodiscard]] double scale() const { return scale_; }

 private:
  bool single_ = false;
  double smallest_certain_fill_ = smallest_certain_fill({});
  /// The lowest and the highest value, if they repeat.
  std::array<std::optional<double>, 2> fills_;
  double scale_ = 0;
};

struct Accuracy {
  double largest_error = 0;
  /// Values past a bound, and those that changed although they must arrive exactly.
  std::size_t violations = 0;
};

/// `bound.range` is a share of the scale of `original`.
Accuracy compare(Element element, Bound bound, ConstBytes original, ConstBytes decoded);

/// Largest minus smallest value, without NaN, infinities and fill values; zero if there is none.
double valid_range(Element element, ConstBytes values);

}  // namespace venturi
