// The way of every call: resolved once, routed, and then native MPI or a schedule.
#pragma once

#include <optional>

#include "shim/collectives/arguments.h"

namespace venturi {

/// An MPI error code, or nothing if the caller is to make the native call. The only exceptions that
/// pass are those of the user's error handler.
[[gnu::hot]] std::optional<int> dispatch(const Arguments& arguments);

}  // namespace venturi
