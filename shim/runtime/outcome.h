// What became of a call that we carried.
#pragma once

#include <optional>

#include "algorithms/engine/engine.h"
#include "config/report/bound_uses.h"

namespace venturi {

struct Outcome {
  Algorithm algorithm = Algorithm::native;
  Codec codec = Codec::raw;
  /// What applied to this rank's data.
  Bound bound;
  Tally tally;
  /// In verify mode, the largest difference from the native result.
  double largest_error = 0;
  /// Nothing if the call had no bound, or this rank no data for it.
  std::optional<BoundUse> bound_use;
};

}  // namespace venturi
