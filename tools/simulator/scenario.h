// A call on a machine that need not exist, and the shapes that its ranks would plan from.
#pragma once

#include <array>
#include <vector>

#include "algorithms/contributors.h"
#include "algorithms/plan.h"

namespace venturi {

struct Scenario {
  Collective collective = Collective::bcast;
  Algorithm algorithm = Algorithm::automatic;
  /// Zero leaves it to the cost model.
  std::uint64_t chunk_bytes = 0;
  /// The node of each rank, from 0.
  std::vector<int> nodes;
  /// For Allgather(v) between groups, the ranks in the first; else zero.
  int first_group = 0;
  /// Each rank's block; in Alltoall, what any rank sends to each. Bcast, Reduce, Allreduce, Scatter
  /// and Gather use the first for all.
  std::vector<std::uint64_t> blocks;
  int root = 0;
  bool round_root = false;
  /// By rank, or empty.
  std::vector<IdleSegments> idle;

  [[nodiscard]] int ranks() const { return static_cast<int>(nodes.size()); }
};

class Shapes {
 public:
  explicit Shapes(const Scenario& scenario);
  Shapes(const Shapes&) = delete;
  Shapes& operator=(const Shapes&) = delete;
  ~Shapes() = default;

  [[nodiscard]] const Scenario& scenario() const { return scenario_; }

  /// Holds for all ranks of a group, but for the blocks received in Alltoall.
  [[nodiscard]] const Shape& of(int rank) const { return shapes_.at(side(rank)); }
  [[nodiscard]] Plan plan(int rank) const;

  [[nodiscard]] std::uint64_t input_bytes(int rank) const;
  [[nodiscard]] std::uint64_t output_bytes(int rank) const;

 private:
  [[nodiscard]] int side(int rank) const { return rank < groups_[0].size() ? 0 : 1; }

  const Scenario& scenario_;
  std::array<Group, 2> groups_;
  std::array<Shape, 2> shapes_;
};

}  // namespace venturi
