// Finds the ranks that hold only a reduction's identity, so that they need carry no payload.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "algorithms/plan.h"
#include "algorithms/reduction.h"

namespace venturi {

/// One bit for each of a vector's segments, of which there are at most 64.
struct IdleSegments {
  std::uint64_t identity = 0;
  std::uint64_t finite_extreme = 0;

  [[nodiscard]] std::uint64_t any() const { return identity | finite_extreme; }
};

/// Reads each segment only up to its first ordinary value.
IdleSegments find_idle(ConstBytes vector, Op op, Scalar scalar);

/// Cuts a vector into parts by who contributes, given each rank's idle segments. Every part has
/// `sink` if it is a rank, and at least one rank otherwise.
std::vector<Part> split_by_contributors(const Group& group, std::span<const IdleSegments> by_rank,
                                        std::uint64_t bytes, std::optional<int> sink);

}  // namespace venturi
