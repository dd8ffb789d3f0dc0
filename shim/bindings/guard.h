// The one way in which a failure leaves an entry point: through the program's error handler.
#pragma once

#include <new>

#include "shim/errors.h"

namespace venturi {

/// Only in a catch block. Any other exception is from an error handler, and is thrown on.
[[gnu::cold, gnu::noinline]] inline int raise_caught_failure(MPI_Comm comm) {
  int error = MPI_SUCCESS;
  try {
    throw;
  } catch (const RaisedError& raised) {
    return raised.code;
  } catch (const MpiError& failure) {
    error = failure.code;
  } catch (const std::bad_alloc&) {
    error = MPI_ERR_NO_MEM;
  }
  PMPI_Comm_call_errhandler(comm, error);
  return error;
}

/// Gives the MPI error code of `call`. What that throws is raised on `comm`.
template <class Call>
int guarded(MPI_Comm comm, Call call) {
  try {
    return call();
  } catch (const std::exception&) {
    return raise_caught_failure(comm);
  }
}

}  // namespace venturi
