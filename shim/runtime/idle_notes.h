// The lines on stderr for a policy or a bound that did nothing. All these functions are collective.
#pragma once

#include "shim/comm/job.h"
#include "shim/runtime/configuration.h"

namespace venturi {

/// Says so if the policy has addresses in another build of one of the job's modules, and is then
/// true on all ranks.
bool note_rebuilt_module(const Configuration& configuration, const Job& job);

/// At the job's end: one line at most, and none if the cause was `said_before`. Leaves the whole
/// job's `bound_uses` on rank 0.
void note_what_was_idle(const Configuration& configuration, const Job& job,
                        bool said_before) noexcept;

}  // namespace venturi
