// Tells which ABI the program's MPI has.
#pragma once

#include <cstdint>

namespace venturi::loader {

/// The MPIs that share an ABI, with the few constants of their mpi.h that the loader needs.
struct Family {
  const char* backend;
  /// Else they are ints.
  bool handles_are_pointers;
  std::intptr_t in_place;
  int root;
  int cartesian;
  int graph;
  int distributed_graph;
  int thread_multiple;
  int error_count;
  int error_no_memory;
  int error_unsupported;
};

/// The file of the MPI library, or null where there is none or only a serial stub.
const char* find_mpi();

bool mpi_was_initialised();

/// Null for an unknown ABI.
const Family* family_of(const char* mpi);

/// Null also without an MPI. A known family is remembered.
const Family* family_of_loaded_mpi();

}  // namespace venturi::loader
