// Bcast and Reduce, and what all calls with a root share.
#pragma once

#include "shim/collectives/invocation.h"
#include "shim/comm/channel.h"

namespace venturi {

/// Among the channel's ranks.
inline int root_rank(const Invocation& call, const Channel& channel) {
  return call.is_root ? channel.rank() : channel.first_peer() + call.arguments.root;
}

/// Those who take part in a call with bystanders: the root and the other group. Else nothing.
inline std::optional<Group> participants(const Invocation& call, Channel& channel) {
  if (!call.has_bystanders()) return std::nullopt;
  return channel.planner().participants(root_rank(call, channel));
}

/// Bystanders make the native call, so the others must make an empty one.
inline Arguments call_for_bystanders(const Invocation& call) {
  Arguments empty = call.arguments;
  empty.receive.count = 0;
  return empty;
}

}  // namespace venturi
