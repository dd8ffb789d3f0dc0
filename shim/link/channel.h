// What accelerated calls on one of the user's communicators run over: a private communicator with
// all its ranks, their places on the nodes, and each node's shared memory.
#pragma once

#include <mpi.h>

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "algorithms/group.h"
#include "shim/link/mpi_transport.h"
#include "shim/link/node_segment.h"
#include "shim/link/owned_comm.h"
#include "shim/link/resources.h"

namespace venturi {

/// A rank's view of one of the user's communicators.
struct Membership {
  MPI_Comm comm = MPI_COMM_NULL;
  bool inter = false;
  int rank = 0;
  int size = 1;
  /// The ranks that it exchanges data with: the other group, or its own.
  int peers = 1;

  [[nodiscard]] int all_ranks() const { return inter ? size + peers : size; }
};

class Channel {
 public:
  /// Collective. Null on all ranks if any lacks what it needs, or if `wanted` declines once the
  /// nodes are counted.
  static std::unique_ptr<Channel> open(const Membership& user, Need need,
                                       const std::function<bool(int nodes)>& wanted);

  [[nodiscard]] MPI_Comm comm() const { return comm_->get(); }
  [[nodiscard]] int nodes() const { return nodes_; }
  [[nodiscard]] bool any_device_driver() const { return any_device_driver_; }

  /// Ranks here are those of the private communicator, where each group is one run of ranks.
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int first_local() const { return first_local_; }
  [[nodiscard]] int first_peer() const { return first_peer_; }
  [[nodiscard]] const Group& local() const { return local_; }
  [[nodiscard]] const Group& peers() const { return remote_ ? *remote_ : local_; }

  [[nodiscard]] MpiTransport& transport() { return *transport_; }
  [[nodiscard]] SharedSlots& slots() { return segment_.slots(); }

  /// Replaces each value by its maximum over `team`, or over all ranks if that is null.
  void agree_on_maximum(const Group* team, std::span<std::int64_t> values) const;

 private:
  explicit Channel(Need need) : reservation_(need) {}
  void map_nodes(const Membership& user, MPI_Comm node);

  Reservation reservation_;
  std::optional<OwnedComm> comm_;
  std::optional<MpiTransport> transport_;
  NodeSegment segment_;
  int rank_ = 0;
  int first_local_ = 0;
  int first_peer_ = 0;
  int nodes_ = 1;
  bool any_device_driver_ = false;
  Group local_;
  std::optional<Group> remote_;
};

}  // namespace venturi
