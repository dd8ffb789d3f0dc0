// The error handler of one of the program's communicators, which may be freed before its calls end.
#pragma once

#include <mpi.h>

#include <array>
#include <atomic>
#include <string>

#include "shim/log.h"

namespace venturi {

class ErrorHandler {
 public:
  explicit ErrorHandler(MPI_Comm comm) : comm_(comm) {}

  /// While the communicator is being freed, and is still valid.
  void remember() { was_fatal_ = is_fatal(); }
  void note_freed() { freed_ = true; }
  [[nodiscard]] bool communicator_is_freed() const { return freed_; }

  [[nodiscard]] bool is_fatal() const {
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    if (freed_ || PMPI_Comm_get_errhandler(comm_, &handler) != MPI_SUCCESS) return was_fatal_;
    const bool fatal = handler == MPI_ERRORS_ARE_FATAL;
    PMPI_Errhandler_free(&handler);
    return fatal;
  }

  /// While the communicator is valid.
  [[nodiscard]] bool is_that_of_world() const {
    if (comm_ == MPI_COMM_WORLD) return true;
    std::array handlers{MPI_ERRHANDLER_NULL, MPI_ERRHANDLER_NULL};
    PMPI_Comm_get_errhandler(comm_, &handlers.front());
    PMPI_Comm_get_errhandler(MPI_COMM_WORLD, &handlers.back());
    const bool same = handlers.front() == handlers.back();
    for (MPI_Errhandler& handler : handlers) PMPI_Errhandler_free(&handler);
    return same;
  }

  /// Gives `error` back.
  int raise(int error) const {
    if (!freed_) {
      PMPI_Comm_call_errhandler(comm_, error);
    } else if (was_fatal_) {
      std::array<char, MPI_MAX_ERROR_STRING + 1> text{};
      int length = 0;
      PMPI_Error_string(error, text.data(), &length);
      stop_job(std::string("a call on a freed communicator failed: ") + text.data());
    }
    return error;
  }

 private:
  MPI_Comm comm_;
  std::atomic<bool> freed_ = false;
  bool was_fatal_ = true;
};

}  // namespace venturi
