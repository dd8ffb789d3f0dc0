// Tells communicators whose ranks are not just this job's processes, and whose calls stay native.
#pragma once

#include "shim/comm/membership.h"

namespace venturi {

/// Whether it is one of MPICH's thread communicators, whose ranks are threads and on which most MPI
/// functions are not allowed. Cheap enough for small calls.
bool is_thread_communicator(MPI_Comm comm);

/// Those processes may not have the library. Sends nothing, and yet gives the same answer on all
/// ranks.
bool joins_other_jobs(const Membership& user);

}  // namespace venturi
