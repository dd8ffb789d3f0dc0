// Decides whether the worker's tests drive MPI's progress.
//
// A test normally advances all of MPI's requests. That includes the program's own reductions, whose
// op would then run on the worker. So while such a reduction is active, the worker only collects
// the messages that have completed. The program's threads then move them, in whichever MPI call
// they make, just as they move a native collective.
#pragma once

#include <mpi.h>

namespace venturi::nonblocking {

/// While one exists, the worker makes no progress in MPI.
class ProgressLeftToProgram {
 public:
  /// Lets a test end that the worker has begun.
  ProgressLeftToProgram();
  ~ProgressLeftToProgram();
  ProgressLeftToProgram(const ProgressLeftToProgram&) = delete;
  ProgressLeftToProgram& operator=(const ProgressLeftToProgram&) = delete;

  [[nodiscard]] static bool anywhere();
};

// These three are for the worker.

/// As MPI_Testsome, but `done` is never MPI_UNDEFINED.
int test_some(int count, MPI_Request* requests, int* done, int* indices, MPI_Status* statuses);
/// As MPI_Test.
int test(MPI_Request& request, bool& done);
/// For a request on one of the program's communicators. If it can, this leaves a request that is
/// done for the program's thread to complete, since that may call an error handler.
int peek(MPI_Request& request, bool& done);

}  // namespace venturi::nonblocking
