// A profiler that comes before this library takes the collectives that it wraps straight to the
// MPI. It may be on some ranks only, so those collectives must be native on all.
#pragma once

#include "config/policy.h"

namespace venturi {

/// Puts native rules for them first. The first call is collective.
void keep_profiled_collectives_native(Policy& policy);

}  // namespace venturi
