// Checks a schedule without MPI.
#pragma once

#include "tools/simulator/graph.h"

namespace venturi {

/// Throws ScheduleFault unless every byte of every output is written once, with the right value,
/// and the call ends even with the smallest window and sends that wait for their receives.
void check_schedule(const Shapes& shapes, const StepGraph& graph);

}  // namespace venturi
