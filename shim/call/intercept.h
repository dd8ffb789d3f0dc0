// The way of every call: facts, decision, and then native MPI or a schedule.
#pragma once

#include "shim/call/arguments.h"

namespace venturi {

/// Returns an MPI error code. The only exceptions that pass are those of the user's error handler.
int intercept(const Arguments& arguments);

}  // namespace venturi
