// What an observed run measures of its machine, for the estimate of a gain.
#pragma once

#include "compress/codec.h"
#include "config/report/report.h"
#include "shim/comm/job.h"

namespace venturi {

/// Collective. Only rank 0 gets the result.
MachineReport measure_machine(MPI_Comm job, const NodeMap& map, Workspace& workspace);

}  // namespace venturi
