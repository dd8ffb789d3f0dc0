// The way of a blocking collective: it is routed, runs natively or as an Operation, and is
// recorded.
#pragma once

#include <optional>

#include "shim/collectives/arguments.h"

namespace venturi {

/// An MPI error code, or nothing if the caller is to make the native call.
[[gnu::hot]] std::optional<int> dispatch(const Arguments& arguments);

}  // namespace venturi
