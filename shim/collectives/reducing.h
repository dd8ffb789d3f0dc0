// Reduce, Allreduce and Reduce_scatter.
#pragma once

#include "algorithms/reduction.h"
#include "shim/collectives/invocation.h"
#include "shim/comm/channel.h"

namespace venturi {

/// Collective: the ranks tell each other where their `input` holds only the op's identity. By band;
/// empty if that is nowhere, or if the call cannot leave ranks out.
std::vector<IdleSegments> agree_on_idle(const Invocation& call, Channel& channel,
                                        const Reduction& reduction, const UserBuffer& input);

}  // namespace venturi
