// Open MPI 5 lets one rank revoke a communicator, which ends the calls of all others on it. Our
// messages travel on another communicator, so we have to ask. Our headers may be older.
#pragma once

#include <mpi.h>

// NOLINTBEGIN(readability-identifier-naming,readability-redundant-declaration)
extern "C" [[gnu::weak, gnu::visibility("default")]] bool ompi_ftmpi_enabled;
extern "C" [[gnu::weak, gnu::visibility("default")]] int PMPIX_Comm_is_revoked(MPI_Comm, int*);
// NOLINTEND(readability-identifier-naming,readability-redundant-declaration)

namespace venturi {

/// MPIX_ERR_REVOKED in Open MPI's ABI.
inline constexpr int error_revoked = 77;

/// Whether the job was started with fault tolerance.
inline bool can_revoke() {
  return &ompi_ftmpi_enabled != nullptr && ompi_ftmpi_enabled && PMPIX_Comm_is_revoked != nullptr;
}

inline bool is_revoked(MPI_Comm comm) {
  int answer = 0;
  return can_revoke() && PMPIX_Comm_is_revoked(comm, &answer) == MPI_SUCCESS && answer != 0;
}

}  // namespace venturi
