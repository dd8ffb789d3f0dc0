// Fortran entry points, for an MPI whose own would bypass the C ones.
#pragma once

#include <string_view>

namespace venturi {

/// The subroutine for a name such as "mpi_bcast", in any binding and mangling. Null where the
/// MPI's own subroutine is to run.
void* find_fortran_entry(std::string_view name);

}  // namespace venturi
