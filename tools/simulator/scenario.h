// A call on a machine that need not exist, and the shapes that its ranks would plan from.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "algorithms/contributors.h"
#include "algorithms/plan.h"

namespace venturi {

/// A block that one rank sends to another, or to itself.
struct Transfer {
  int from = 0;
  int to = 0;
  std::uint64_t bytes = 0;
};

struct Scenario {
  Collective collective = Collective::bcast;
  Algorithm algorithm = Algorithm::automatic;
  /// Zero leaves it to the cost model.
  std::uint64_t chunk_bytes = 0;
  /// The node of each rank, from 0.
  std::vector<int> nodes;
  /// For Allgather(v) between groups, the ranks in the first; else zero.
  int first_group = 0;
  /// Each rank's block: in an all-to-all exchange what it gets from every rank, and on a ring what
  /// it sends to each neighbour. Bcast, Reduce and Allreduce use the first for all.
  std::vector<std::uint64_t> blocks;
  int root = 0;
  bool round_root = false;
  /// By rank, or empty.
  std::vector<IdleSegments> idle;
  /// The edges of a neighbourhood collective, if they are not those of a periodic ring.
  std::optional<std::vector<Transfer>> topology;

  [[nodiscard]] int ranks() const { return static_cast<int>(nodes.size()); }
};

/// A byte of a rank's input.
struct Origin {
  int rank = 0;
  std::uint64_t offset = 0;
};

class Shapes {
 public:
  explicit Shapes(const Scenario& scenario);
  Shapes(const Shapes&) = delete;
  Shapes& operator=(const Shapes&) = delete;
  ~Shapes() = default;

  [[nodiscard]] const Scenario& scenario() const { return scenario_; }

  /// Holds for all ranks of a group, and so has no edges.
  [[nodiscard]] const Shape& of(int rank) const { return shapes_.at(side(rank)); }
  [[nodiscard]] Plan plan(int rank) const;

  [[nodiscard]] std::uint64_t input_bytes(int rank) const;
  [[nodiscard]] std::uint64_t output_bytes(int rank) const;
  /// Where a byte of a rank's output must come from, in a collective with a `direct` schedule.
  [[nodiscard]] Origin origin(int rank, std::uint64_t offset) const;

 private:
  struct Edges {
    std::vector<Edge> sends;
    std::vector<Edge> receives;
    /// For each receive, the offset in its sender's input.
    std::vector<std::uint64_t> origins;
  };

  void list_edges();
  [[nodiscard]] Edges edges_of(int rank) const;
  [[nodiscard]] int side(int rank) const { return rank < groups_[0].size() ? 0 : 1; }

  const Scenario& scenario_;
  std::array<Group, 2> groups_;
  std::array<Shape, 2> shapes_;
  /// By rank. Empty where every rank has an edge to every other, which would be too many to keep.
  std::vector<Edges> edges_;
};

}  // namespace venturi
