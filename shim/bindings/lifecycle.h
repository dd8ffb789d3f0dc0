// Starts and stops all parts of the back end.
#pragma once

#include "shim/control.h"

namespace venturi {

/// Collective, at the end of MPI_Init. Bad settings stop the job. Does nothing a second time.
void start_backend() noexcept;

/// What this back end gives to benchmarks and tests.
const Control& control();

}  // namespace venturi
