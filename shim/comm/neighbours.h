// A rank's neighbours in a communicator's topology.
#pragma once

#include <mpi.h>

#include <vector>

namespace venturi {

/// In the order of a neighbourhood collective's blocks. Ranks may repeat, or be MPI_PROC_NULL.
struct Neighbours {
  explicit Neighbours(MPI_Comm comm);

  bool has_topology = true;
  std::vector<int> sources;
  std::vector<int> destinations;
};

}  // namespace venturi
