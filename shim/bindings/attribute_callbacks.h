// MPICH calls the delete callbacks of attributes at two times that do not suit the worker, so we
// delete those attributes just before:
// - MPI_Finalize gives up its locks first, so the worker could not serve the callbacks' calls.
// - A freed communicator is deleted with its last request, which the worker may be the one to end.
#pragma once

#include <mpi.h>

#include <string_view>

namespace venturi {

/// The names are "around_finalize", "around_set_attr" and "around_fortran_set_attr". Each takes the
/// next definition of that function, and then the function's own arguments.
void* find_attribute_wrapper(std::string_view name);

/// Before MPI frees `comm`. Gives the error of a callback, which MPI has raised.
int delete_attributes_before_free(MPI_Comm comm);

}  // namespace venturi
