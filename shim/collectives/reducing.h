// Reduce, Allreduce and Reduce_scatter.
#pragma once

#include "algorithms/reduction.h"
#include "shim/collectives/invocation.h"
#include "shim/comm/channel.h"

namespace venturi {

/// Collective, since the ranks tell each other where their `input` holds only the op's identity.
void describe_reduction(const Invocation& call, Channel& channel, const Reduction& reduction,
                        const UserBuffer& input, Shape& shape);

}  // namespace venturi
