// From a call's facts to one rank's plan, for one communicator. The last few plans are kept.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "algorithms/contributors.h"
#include "algorithms/cost.h"

namespace venturi {

/// All that the plan of a call without a list of counts depends on, beyond its groups.
struct PlanRequest {
  Collective collective = Collective::bcast;
  /// As the rule asks for them.
  Algorithm algorithm = Algorithm::automatic;
  std::uint64_t chunk_bytes = 0;
  ChunkContent content = ChunkContent::lossless;
  /// Of the call's largest buffer.
  std::uint64_t bytes = 0;
  /// One block, or the vector; zero where this rank has none.
  std::uint64_t sent_block_bytes = 0;
  std::uint64_t received_block_bytes = 0;
  int root = 0;
  bool round_root = false;
  bool in_place = false;
  /// By band, or empty.
  std::vector<IdleSegments> idle;

  friend bool operator==(const PlanRequest&, const PlanRequest&) = default;
};

class Planner {
 public:
  static constexpr std::size_t most_plans = 16;

  /// `remote` is the other group of an inter-communicator.
  Planner(Group local, std::optional<Group> remote, int rank, const Network& network)
      : local_(std::move(local)), remote_(std::move(remote)), rank_(rank), network_(network) {}

  [[nodiscard]] const Group& local() const { return local_; }
  [[nodiscard]] const Group& peers() const { return remote_ ? *remote_ : local_; }
  [[nodiscard]] const Network& network() const { return network_; }

  /// Those who take part in a Bcast or Reduce between groups: the root and the other group. Valid
  /// until it is asked for another root.
  const Group& participants(int root);

  /// For a call without a list of counts.
  std::shared_ptr<const Plan> plan(const PlanRequest& request);

  /// For one with a list: the caller puts its blocks or edges into the shape, and plans with that.
  Shape shape_of(const PlanRequest& request);
  [[nodiscard]] std::shared_ptr<const Plan> plan(const PlanRequest& request, Shape shape) const;

 private:
  struct Kept {
    PlanRequest request;
    std::shared_ptr<const Plan> plan;
  };

  Group local_;
  std::optional<Group> remote_;
  int rank_;
  Network network_;
  std::optional<Group> participants_;
  /// The one used last is the first.
  std::vector<Kept> kept_;
};

}  // namespace venturi
