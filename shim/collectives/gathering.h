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

/// What each rank of an Allgatherv sends.
struct GatheredBlocks {
  /// By the channel's ranks.
  std::vector<std::int64_t> bytes;
  /// Some rank has a receive count that is larger than its message.
  bool with_room = false;
};

/// Collective. Between groups, `own_blocks` is from `exchange_block_sizes`.
GatheredBlocks agree_on_blocks(const Invocation& call, Channel& channel,
                               std::span<const std::int64_t> own_blocks);

/// The blocks that this rank receives, node by node, as its counts give them.
Blocks rooms_of(const Invocation& call, const Channel& channel);

/// The blocks of `group`, likewise.
Blocks blocks_of(const GatheredBlocks& gathered, const Group& group);

}  // namespace venturi
