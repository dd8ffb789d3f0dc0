#include "shim/comm/neighbours.h"

#include "shim/errors.h"

namespace venturi {

Neighbours::Neighbours(MPI_Comm comm) {
  int topology = MPI_UNDEFINED;
  check_raised(PMPI_Topo_test(comm, &topology));
  if (topology == MPI_CART) {
    int dimensions = 0;
    check_raised(PMPI_Cartdim_get(comm, &dimensions));
    sources.resize(2 * std::size_t(dimensions));
    for (int d = 0; d < dimensions; ++d) {
      check_raised(PMPI_Cart_shift(comm, d, 1, &sources[2 * d], &sources[2 * d + 1]));
    }
    destinations = sources;
  } else if (topology == MPI_GRAPH) {
    int rank = 0;
    int degree = 0;
    check_raised(PMPI_Comm_rank(comm, &rank));
    check_raised(PMPI_Graph_neighbors_count(comm, rank, &degree));
    sources.resize(degree);
    if (degree > 0) check_raised(PMPI_Graph_neighbors(comm, rank, degree, sources.data()));
    destinations = sources;
  } else if (topology == MPI_DIST_GRAPH) {
    int in = 0;
    int out = 0;
    int weighted = 0;
    check_raised(PMPI_Dist_graph_neighbors_count(comm, &in, &out, &weighted));
    // One more, since MPICH refuses a null pointer even for an empty list.
    sources.resize(in + 1);
    destinations.resize(out + 1);
    std::vector<int> weights(in + out + 1);
    check_raised(PMPI_Dist_graph_neighbors(comm, in, sources.data(), weights.data(), out,
                                           destinations.data(), &weights[in]));
    sources.pop_back();
    destinations.pop_back();
  } else {
    has_topology = false;
  }
}

}  // namespace venturi
