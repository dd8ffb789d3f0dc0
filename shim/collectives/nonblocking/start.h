// The way of a nonblocking or persistent collective: it is routed in its start call, and then goes
// to native MPI, or as an Operation into one of the worker's queues.
#pragma once

#include "shim/collectives/native.h"

namespace venturi::nonblocking {

/// A start call or an `_init` call. Gives an MPI error code.
int start(const Arguments& arguments, const Initiation& initiation);

/// Makes the `native` call of a scan, which no rule takes but which may have a user's op.
int start_scan(MPI_Op op, const Initiation& initiation);

/// Whether the worker has had anything to do for this communicator.
[[nodiscard]] bool has_queue(MPI_Comm comm);

}  // namespace venturi::nonblocking
