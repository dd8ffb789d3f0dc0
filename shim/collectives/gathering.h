// Allgather and Allgatherv, within a group and between two.
#pragma once

#include <vector>

#include "algorithms/plan.h"
#include "shim/collectives/invocation.h"
#include "shim/comm/channel.h"

namespace venturi {

/// For Allgatherv between groups, where a rank knows only the other group's blocks: the bytes of
/// each rank of its own. Collective. `flag` becomes true if it was in either group, whose ranks
/// each pass the same.
std::vector<std::int64_t> exchange_block_sizes(const Invocation& call, Channel& channel,
                                               bool& flag);

/// For Allgatherv. Between groups, `own_blocks` is from `exchange_block_sizes`.
void describe_gathering(const Invocation& call, const Channel& channel,
                        std::span<const std::int64_t> own_blocks, Shape& shape);

}  // namespace venturi
