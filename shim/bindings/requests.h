// The entry points that start, complete, cancel and free requests.
//
// With sends on, calls reach them by rebinding. For nonblocking collectives the loader's exports
// are enough, and those need no change to the process.
#pragma once

#include <span>
#include <string_view>

#include "shim/bindings/rebinding.h"

namespace venturi {

std::span<const Replacement> request_entry_points();
/// From now on all calls come through those, so the loader's wrappers only pass them on.
void note_requests_rebound();

/// The names are "around_wait" and the like. Each takes the next definition of that function, and
/// then the function's own arguments.
void* find_request_wrapper(std::string_view name);

}  // namespace venturi
