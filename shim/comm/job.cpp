#include "shim/comm/job.h"

#include <array>

#include "config/rdma.h"
#include "shim/datatype/device.h"
#include "shim/implementation.h"

namespace venturi {

int count_nodes(const NodeMap& map, std::span<const Endpoint> endpoints) {
  std::vector<bool> seen(map.labels.size());
  int nodes = 0;
  for (const Endpoint endpoint : endpoints) {
    auto node = seen[map.labels[endpoint.job_rank]];
    nodes += node ? 0 : 1;
    node = true;
  }
  return nodes;
}

Job::Job() {
  check_raised(PMPI_Comm_dup(MPI_COMM_WORLD, &comm_));
  check_raised(PMPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN));
}

Job::~Job() { PMPI_Comm_free(&comm_); }

void Job::map_nodes(bool with_memory, bool ranks_as_nodes, Fabric stated) {
  MPI_Comm node = MPI_COMM_NULL;
  check(ranks_as_nodes
            ? PMPI_Comm_split(comm_, world_.rank, 0, &node)
            : PMPI_Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  const std::unique_ptr<MPI_Comm, int (*)(MPI_Comm*)> freed_at_end(&node, PMPI_Comm_free);
  node_map_ = std::make_shared<NodeMap>();
  scratch_ = nullptr;
  std::vector<int>& labels = node_map_->labels;
  labels.resize(world_.size);
  node_map_->network = Network::of({.open_mpi = is_open_mpi(), .stated = stated});
  if (Membership::of(node).size == world_.size) return;

  // A node is named by its lowest rank, which needs nothing of the order within `node`.
  int label = world_.rank;
  check(PMPI_Allreduce(MPI_IN_PLACE, &label, 1, MPI_INT, MPI_MIN, node));
  check(PMPI_Allgather(&label, 1, MPI_INT, labels.data(), 1, MPI_INT, comm_));
  node_map_->nodes = 0;
  for (int rank = 0; rank < world_.size; ++rank) node_map_->nodes += labels[rank] == rank ? 1 : 0;
  node_map_->world = Group(labels);

  if (with_memory) {
    node_map_->segment.attach(node);
    scratch_ = ScratchReservation::make();
  }
  std::array<int, 3> anywhere{scratch_ ? 0 : 1, with_memory && device_driver_loaded() ? 1 : 0,
                              label == world_.rank && uses_rdma_device() ? 1 : 0};
  check(PMPI_Allreduce(MPI_IN_PLACE, anywhere.data(), anywhere.size(), MPI_INT, MPI_MAX, comm_));
  if (anywhere[0] != 0) scratch_ = nullptr;
  any_device_driver_ = anywhere[1] != 0;
  node_map_->network = Network::of({node_map_->nodes, anywhere[2] != 0, is_open_mpi(), stated});
}

}  // namespace venturi
