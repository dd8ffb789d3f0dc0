// An MPI may read the count arrays of a nonblocking call until it completes, as UCC does, and those
// of a persistent one at every start. So the narrowed copies live as long as the request.
#pragma once

#include "shim/loader/narrowing.h"

namespace venturi::loader {

/// `request` points to the handle that the call has just returned.
void keep_with_request(NarrowArrays arrays, const void* request);

}  // namespace venturi::loader
