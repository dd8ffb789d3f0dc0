// What became of a call that we carried.
#pragma once

#include "algorithms/engine/engine.h"

namespace venturi {

struct Outcome {
  Algorithm algorithm = Algorithm::native;
  Codec codec = Codec::raw;
  /// What applied to this rank's data.
  Bound bound;
  Tally tally;
  /// In verify mode, the largest difference from the native result.
  double largest_error = 0;
};

}  // namespace venturi
