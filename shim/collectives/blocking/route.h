// The one function that routes a call. It takes all ranks down the same path: whatever chooses
// between native MPI and a schedule here is known alike to all of them, or is agreed first.
#pragma once

#include "shim/collectives/transfer.h"
#include "shim/collectives/blocking/state.h"

namespace venturi {

struct CallRoute {
  /// `small` stands for every cause for which the policy takes no call of this size.
  Reason reason = Reason::small;
  int rule = Decision::no_rule;
  /// Null for a call that needed none.
  RouteCache* cache = nullptr;
  /// Unless the call is small.
  std::unique_ptr<TransferSpec> spec;
  Learner::Turn turn;
  /// What a trial's path has cost before the call runs.
  Race::Duration time_for_notes{};
  /// If not null, it must accept its offers after the native call.
  Announcements* announcements = nullptr;
};

/// A call that all ranks know to be small costs no message, and touches nothing that is kept.
[[gnu::hot]] CallRoute select_route(const Invocation& call, const Job& job,
                                    const std::shared_ptr<const Configuration>& configuration);

/// The call as a rule sees it. Where the nodes are not known yet, as many as there can be.
Call describe_call(const Invocation& call, const Job& job, RouteCache* cache);

}  // namespace venturi
