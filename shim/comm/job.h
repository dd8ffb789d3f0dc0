// What all channels share: the job's private communicator, its nodes and their shared memory.
// It is made in MPI_Init, where nothing of the user's is pending. No communicator is made later.
#pragma once

#include <mpi.h>

#include <memory>
#include <vector>

#include "algorithms/group.h"
#include "algorithms/network.h"
#include "shim/comm/membership.h"
#include "shim/transport/node_segment.h"
#include "shim/transport/peer_table.h"
#include "shim/transport/scratch_pool.h"

namespace venturi {

struct NodeMap {
  /// Of each rank: the lowest rank on its node.
  std::vector<int> labels;
  int nodes = 1;
  /// All ranks, where there are several nodes.
  Group world;
  Network network;
  NodeSegment segment;
};

/// The nodes that these ranks are on.
int count_nodes(const NodeMap& map, std::span<const Endpoint> endpoints);

class Job {
 public:
  /// Collective, like `map_nodes` and the destructor.
  Job();
  ~Job();
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  /// Where there are several nodes and `with_memory`, also takes the memory that calls will need.
  void map_nodes(bool with_memory, bool ranks_as_nodes, Fabric stated);

  /// Errors return on it.
  [[nodiscard]] MPI_Comm comm() const { return comm_; }
  [[nodiscard]] const Membership& world() const { return world_; }
  [[nodiscard]] const std::shared_ptr<NodeMap>& node_map() const { return node_map_; }
  [[nodiscard]] const Network& network() const { return node_map_->network; }

  /// Null unless all ranks have one. MPI_COMM_WORLD then needs no set-up of its own.
  [[nodiscard]] const std::shared_ptr<ScratchReservation>& scratch() const { return scratch_; }
  /// Whether any rank had loaded a GPU driver when the nodes were mapped.
  [[nodiscard]] bool any_device_driver() const { return any_device_driver_; }

 private:
  Membership world_ = Membership::of(MPI_COMM_WORLD);
  MPI_Comm comm_ = MPI_COMM_NULL;
  std::shared_ptr<NodeMap> node_map_;
  std::shared_ptr<ScratchReservation> scratch_;
  bool any_device_driver_ = false;
};

}  // namespace venturi
