// The time that a schedule takes on a model network, chunk by chunk.
//
// Each node has one full-duplex link to a switch that never blocks. A message holds the sender's
// link, and later the receiver's, for the overhead plus its bytes at the rate; the latency lies
// between. A link sends the earliest chunk that is ready. Codecs, and copies inside a node, take no
// time.
#pragma once

#include "tools/simulator/graph.h"

namespace venturi {

struct LinkModel {
  double latency_seconds = 0;
  double overhead_seconds = 0;
  double bytes_per_second = 1;
};

struct Timing {
  double seconds = 0;
  /// Through the busiest link, in its busier direction.
  std::uint64_t link_bytes = 0;
};

Timing time_schedule(const Shapes& shapes, const StepGraph& graph, const LinkModel& link);

}  // namespace venturi
