// Gathers the facts of a blocking call for the router. All ranks take the same path: whatever
// chooses between native MPI and a schedule is known alike to all of them, or is agreed first.
#pragma once

#include "shim/collectives/blocking/state.h"
#include "shim/collectives/transfer.h"

namespace venturi {

struct BlockingRoute {
  /// `small` stands for every cause for which the policy takes no call of this size.
  Reason reason = Reason::small;
  int rule = Decision::no_rule;
  /// Null for a call that needed none.
  BlockingState* state = nullptr;
  /// Unless the call is small.
  std::unique_ptr<TransferSpec> spec;
  Learner::Turn turn;
  /// Of an accelerated call.
  Path path = Path::compressed;
  /// What a trial's path has cost before the call runs.
  Race::Duration time_for_notes{};
  /// If not null, it must accept its offers after the native call.
  Announcements* announcements = nullptr;
};

/// A call that all ranks know to be small costs no message, and touches nothing that is kept.
[[gnu::hot]] BlockingRoute route_blocking_call(
    const Invocation& call, const Job& job,
    const std::shared_ptr<const Configuration>& configuration);

}  // namespace venturi
