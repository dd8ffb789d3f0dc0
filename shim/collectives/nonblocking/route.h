// Routes a nonblocking or persistent call. Nothing can be agreed in a start call, so the route
// follows from the policy and from what all ranks know alike.
#pragma once

#include "config/settings.h"
#include "shim/collectives/transfer.h"
#include "shim/collectives/nonblocking/state.h"

namespace venturi::nonblocking {

struct StartRoute {
  Reason reason = Reason::small;
  int rule = Decision::no_rule;
  /// Its `call` is always filled in.
  TransferSpec spec;
  /// Null for a call that needed none.
  CommunicatorState* state = nullptr;
  /// This call is ours, or may be so on other ranks. Alike on all ranks.
  bool queued = false;
  /// Whether the worker times compression against none.
  bool raced = false;
  /// If set, `spec` has all the call's edges, and their sizes are yet to be asked.
  EdgeFilter is_large;
};

/// `obstacle` is what keeps all of the job's calls native, or else `accelerated`.
StartRoute select_start_route(const Invocation& call, const Job& job, const Settings& settings,
                              Reason obstacle);

}  // namespace venturi::nonblocking
