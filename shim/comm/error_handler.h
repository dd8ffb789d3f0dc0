// The error handler of one of the program's communicators, which may be freed before its calls end.
#pragma once

#include <mpi.h>

#include <atomic>

#include "shim/implementation.h"
#include "shim/log.h"

namespace venturi::nonblocking {

class ErrorHandler {
 public:
  explicit ErrorHandler(MPI_Comm comm) : comm_(comm) {}

  /// While the communicator is still valid.
  void note_free() {
    if (comm_ == MPI_COMM_WORLD) return;
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    if (PMPI_Comm_get_errhandler(comm_, &handler) == MPI_SUCCESS) {
      was_fatal_ = handler == MPI_ERRORS_ARE_FATAL;
      PMPI_Errhandler_free(&handler);
    }
    freed_ = true;
  }

  /// Where this MPI raises the error of a nonblocking collective of its own.
  void raise(int error) const {
    if (is_open_mpi_4_or_older()) {
      PMPI_Comm_call_errhandler(MPI_COMM_WORLD, error);
    } else if (!freed_) {
      PMPI_Comm_call_errhandler(comm_, error);
    } else if (was_fatal_) {
      stop_job("a nonblocking collective on a freed communicator has failed");
    }
  }

 private:
  MPI_Comm comm_;
  std::atomic<bool> freed_ = false;
  bool was_fatal_ = false;
};

}  // namespace venturi::nonblocking
