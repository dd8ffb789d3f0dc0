// Times a few messages between two nodes.
#pragma once

#include "config/routing/measured_link.h"
#include "shim/comm/job.h"

namespace venturi {

/// Collective. On a single node it measures nothing.
MeasuredLink measure_link(const Job& job);

}  // namespace venturi
