// Failures inside the shim. The entry points raise them through bindings/guard.h.
#pragma once

#include <mpi.h>

#include <exception>
#include <functional>

namespace venturi {

/// From a call on the private communicator; it is yet to be raised on the user's.
struct MpiError : std::exception {
  explicit MpiError(int error_code) : code(error_code) {}
  int code;
};

/// From a call on one of the user's handles, whose error handler has already run.
struct RaisedError : MpiError {
  using MpiError::MpiError;
};

/// The MPI error that stands for a failure of ours.
int error_code_for(const std::exception& failure) noexcept;

/// Why a call that is complete has failed.
struct Failure {
  int error = MPI_SUCCESS;
  /// Calls the program's error handler with what the Wait or Test returns. Empty if MPI has done
  /// so.
  std::function<void(int returned)> raise;
};

inline void check(int code) {
  if (code != MPI_SUCCESS) throw MpiError(code);
}

inline void check_raised(int code) {
  if (code != MPI_SUCCESS) throw RaisedError(code);
}

}  // namespace venturi
