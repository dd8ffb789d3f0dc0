// How fast the job's network is, for choices that timing may make but no race can.
#pragma once

#include <chrono>

#include "shim/comm/job.h"

namespace venturi {

/// Collective, and the same on all ranks: the time for which a mebibyte holds up a rank while all
/// ranks of its node send. It times a few messages between two nodes. Zero on a single node.
std::chrono::nanoseconds measure_mebibyte_time(const Job& job);

}  // namespace venturi
