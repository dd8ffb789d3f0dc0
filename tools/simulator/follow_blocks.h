// Checks the data of an Alltoall whose messages hold several blocks.
#pragma once

#include "tools/simulator/graph.h"

namespace venturi {

/// Throws ScheduleFault unless each block reaches its place once, no frame holds blocks of two
/// senders, and the call would also be right in place.
void follow_blocks(const Shapes& shapes);

}  // namespace venturi
