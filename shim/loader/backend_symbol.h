// The contract between the loader and a back end.
#pragma once

namespace venturi {

/// The one symbol that a back end exports. It gives null for a name that it lacks. The names are:
/// - "start", a void() to call after any form of MPI_Init has returned, perhaps more than once;
/// - "note_session", a void() to call just before "start" if the program has opened a session;
/// - "MPI_Name", "MPI_Name_c" and, for Fortran, "mpi_name", for each collective;
/// - "free_communicator", which takes the next MPI_Comm_free or _disconnect and its argument;
/// - those of shim/bindings/nonblocking.h;
/// - "control", the Control of shim/control.h.
using BackendLookup = void* (*)(const char* name);
inline constexpr const char* backend_symbol = "venturi_backend";

}  // namespace venturi
