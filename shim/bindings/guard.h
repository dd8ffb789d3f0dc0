// The one way in which a failure leaves an entry point: through the program's error handler.
#pragma once

#include <new>

#include "shim/errors.h"

namespace venturi {

/// Only in the catch block of `failure`. One that is not ours is from an error handler, and goes
/// on.
[[gnu::cold, gnu::noinline]] inline int raise_caught(const std::exception& failure, MPI_Comm comm) {
  if (dynamic_cast<const MpiError*>(&failure) == nullptr &&
      dynamic_cast<const std::bad_alloc*>(&failure) == nullptr)
    throw;
  const int error = error_code_for(failure);
  if (dynamic_cast<const RaisedError*>(&failure) == nullptr) PMPI_Comm_call_errhandler(comm, error);
  return error;
}

/// Gives the MPI error code of `call`. What that throws is raised on `comm`.
template <class Call>
int guarded(MPI_Comm comm, Call call) {
  try {
    return call();
  } catch (const std::exception& failure) {
    return raise_caught(failure, comm);
  }
}

}  // namespace venturi
