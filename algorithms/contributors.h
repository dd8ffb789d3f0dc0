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
  friend bool operator==(IdleSegments, IdleSegments) = default;
};

/// Reads each segment only up to its first ordinary value.
IdleSegments find_idle(ConstBytes vector, Op op, Scalar scalar);

/// What a group's ranks tell each other about their idle segments, in a size that is bounded. In a
/// small group each rank is a band. In a large one a band is some whole nodes, and is idle where
/// all its ranks are.
class IdleNote {
 public:
  static constexpr int most_bands = 256;

  explicit IdleNote(const Group& group);

  void add(int rank, IdleSegments idle);
  /// The note of all ranks is the bitwise OR of each one's words.
  [[nodiscard]] std::span<std::int64_t> words() { return words_; }

  /// Once it has all ranks. Empty if no band is idle anywhere.
  [[nodiscard]] std::vector<IdleSegments> by_band() const;

 private:
  const Group& group_;
  /// For each band the segments in which some rank contributes, and holds the finite extreme.
  std::vector<std::int64_t> words_;
};

/// Cuts a vector into parts by who contributes. Every part has `sink` if it is a rank, and at least
/// one rank otherwise. The group's ranks count from 0.
std::vector<Part> split_by_contributors(const Group& group, std::span<const IdleSegments> by_band,
                                        std::uint64_t bytes, std::optional<int> sink);

}  // namespace venturi
