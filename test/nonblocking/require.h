// For the test programs that do without Catch2.
#pragma once

#include <mpi.h>

#include <cstdio>

namespace venturi::test {

inline void require(bool holds, const char* what) {
  if (holds) return;
  (void)std::fprintf(stderr, "failed: %s\n", what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

}  // namespace venturi::test
