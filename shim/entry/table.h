// The intercepted collectives, from which the loader makes its exports and a back end its lookup.
#pragma once

/// Calls X(C name, lower case, upper case, number of C arguments) for each. The lower-case name is
/// also that of the template in shim/collectives.h.
#define VENTURI_ENTRY_POINTS(X)                                          \
  X(Allgather, allgather, ALLGATHER, 7)                                  \
  X(Allgatherv, allgatherv, ALLGATHERV, 8)                               \
  X(Allreduce, allreduce, ALLREDUCE, 6)                                  \
  X(Alltoall, alltoall, ALLTOALL, 7)                                     \
  X(Alltoallv, alltoallv, ALLTOALLV, 9)                                  \
  X(Bcast, bcast, BCAST, 5)                                              \
  X(Gather, gather, GATHER, 8)                                           \
  X(Reduce, reduce, REDUCE, 7)                                           \
  X(Reduce_scatter, reduce_scatter, REDUCE_SCATTER, 6)                   \
  X(Reduce_scatter_block, reduce_scatter_block, REDUCE_SCATTER_BLOCK, 6) \
  X(Scatter, scatter, SCATTER, 8)
