// What accelerated calls on one of the user's communicators run over: its ranks' endpoints on the
// job's private communicator, and their places on the nodes.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "algorithms/planner.h"
#include "shim/comm/job.h"
#include "shim/transport/mpi_transport.h"

namespace venturi {

class Channel {
 public:
  /// `endpoints` has all ranks, each group as one run; this rank's starts at `first_local`.
  Channel(const Job& job, const Membership& user, std::span<const Endpoint> endpoints,
          int first_local, TagSpace tags, std::shared_ptr<ScratchReservation> scratch);

  /// Ranks here count through both groups.
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int first_local() const { return first_local_; }
  [[nodiscard]] int first_peer() const { return first_peer_; }
  [[nodiscard]] const Group& local() const { return planner_.local(); }
  [[nodiscard]] const Group& peers() const { return planner_.peers(); }
  [[nodiscard]] Planner& planner() { return planner_; }

  [[nodiscard]] MpiTransport& transport() { return transport_; }
  [[nodiscard]] SharedSlots& slots() { return node_map_->segment.slots(); }

  /// Replaces each value by its maximum over `team`, or over all ranks if that is null.
  void agree_on_maximum(const Group* team, std::span<std::int64_t> values);

  /// Replaces each value by its bitwise OR over all ranks.
  void agree_on_union(std::span<std::int64_t> values);

 private:
  std::shared_ptr<NodeMap> node_map_;
  std::shared_ptr<ScratchReservation> scratch_;
  int rank_;
  int first_local_;
  int first_peer_;
  MpiTransport transport_;
  Planner planner_;
};

}  // namespace venturi
