// Gathers the facts of a nonblocking or persistent call for the router. A start call may not wait,
// so these are only the facts that all ranks know alike without a message.
#pragma once

#include "shim/collectives/nonblocking/state.h"
#include "shim/collectives/transfer.h"
#include "shim/runtime/configuration.h"

namespace venturi::nonblocking {

struct StartRoute {
  /// `small` stands for every cause for which the policy takes no call of this size.
  Reason reason = Reason::small;
  /// The router's answer.
  Route chosen;
  /// Its `call` is always filled in.
  TransferSpec spec;
  /// Null for a call that needed none.
  NonblockingState* state = nullptr;
  /// This call is ours, or may be so on other ranks. Alike on all ranks.
  bool queued = false;
  /// If set, `spec` has all the call's edges, and their sizes are yet to be asked.
  EdgeFilter is_large;
  /// With that, if the call may turn out to be merged.
  std::optional<OwnBlocks> own_blocks;
};

/// `obstacle` says why the job has no worker, or is `Reason::accelerated` if it has one.
StartRoute route_start_call(const Invocation& call, const Job& job,
                            const Configuration& configuration, Reason obstacle);

}  // namespace venturi::nonblocking
