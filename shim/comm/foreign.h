// Tells communicators that reach into another job, whose processes may not have the library.
#pragma once

#include "shim/comm/membership.h"

namespace venturi {

/// Sends nothing, and yet gives the same answer on all ranks.
bool joins_other_jobs(const Membership& user);

}  // namespace venturi
