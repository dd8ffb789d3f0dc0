// All ranks' steps, joined by their messages as the engine would number them.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

#include "tools/simulator/scenario.h"

namespace venturi {

/// A schedule breaks its contract.
struct ScheduleFault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class StepGraph {
 public:
  using Index = std::uint32_t;
  static constexpr std::uint64_t absent = UINT64_MAX;

  /// Small, since there may be a hundred million.
  struct Vertex {
    std::uint64_t bytes;
    /// Absent too in a step with pieces.
    std::uint64_t input;
    std::uint64_t output;
    Index first_edge;
    std::int32_t rank;
    std::uint16_t phase;
    std::uint8_t near_arrivals;
    std::uint8_t far_arrivals;
    bool rereads_output;
    std::uint8_t far_targets;
  };

  /// Throws ScheduleFault unless every send meets a receive of its size.
  explicit StepGraph(const Shapes& shapes);

  [[nodiscard]] Index size() const { return first_vertex_.back(); }
  [[nodiscard]] const Vertex& operator[](Index v) const { return vertices_[v]; }
  /// A rank's vertices are those from its first to the next rank's, in the order of its plan.
  [[nodiscard]] Index first_of(int rank) const { return first_vertex_[rank]; }

  [[nodiscard]] std::span<const Index> targets(Index v) const {
    const Index first = vertices_[v].first_edge;
    return std::span(edges_).subspan(first, vertices_[v + 1].first_edge - first);
  }
  [[nodiscard]] std::span<const Index> far_targets(Index v) const {
    return targets(v).last(vertices_[v].far_targets);
  }

  [[nodiscard]] bool paced() const { return paced_; }

 private:
  /// With one more at the end.
  std::vector<Vertex> vertices_;
  std::vector<Index> first_vertex_;
  std::vector<Index> edges_;
  bool paced_ = false;
};

}  // namespace venturi
