// What nonblocking collectives need around the calls that start, complete and free requests.
#pragma once

#include <string_view>

namespace venturi {

/// The names are "around_wait" and the like. Each takes the next definition of that function, and
/// then the function's own arguments.
void* find_request_wrapper(std::string_view name);

}  // namespace venturi
