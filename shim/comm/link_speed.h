// Times a few messages between two nodes.
#pragma once

#include <chrono>

#include "config/routing/measured_link.h"
#include "shim/comm/job.h"

namespace venturi {

/// Both ends call it, and one `starts`. A fast link makes more than `least_trips`.
std::chrono::nanoseconds fastest_round_trip(MPI_Comm comm, int peer, bool starts, int message_bytes,
                                            int least_trips);

/// Collective. On a single node it measures nothing.
MeasuredLink measure_link(const Job& job);

}  // namespace venturi
