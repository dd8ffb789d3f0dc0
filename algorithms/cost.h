// The cost model from which `auto` picks a schedule and a chunk size. Its constants are fixed, not
// measured, because the choice sets the order of a sum.
#pragma once

#include <cstdint>
#include <vector>

#include "algorithms/plan.h"

namespace venturi {

enum class ChunkContent : std::uint8_t { lossless, bounded, raw };

inline ChunkContent chunk_content(Codec codec, Bound bound) {
  if (bound.allows_loss()) return ChunkContent::bounded;
  return codec == Codec::raw ? ChunkContent::raw : ChunkContent::lossless;
}

struct Choice {
  Algorithm algorithm = Algorithm::native;
  std::uint64_t chunk_bytes = 0;
  /// Under a rule with a bound, where chunks shrink to a fraction.
  std::uint64_t bounded_chunk_bytes = 0;
  /// Where nothing is encoded. It differs only where the chunks do not set the order of a sum.
  std::uint64_t raw_chunk_bytes = 0;

  /// The size nearest to a rule's `wanted` one that the engine takes; ours if that is zero.
  [[nodiscard]] std::uint64_t chunk_for(std::uint64_t wanted, ChunkContent content) const;
  [[nodiscard]] std::uint64_t chunk_for(std::uint64_t wanted, Codec codec, Bound bound) const {
    return chunk_for(wanted, chunk_content(codec, bound));
  }
};

/// The algorithms that a collective has.
std::vector<Algorithm> candidates(Collective collective, bool inter);

/// The schedule for a call on `nodes` nodes whose largest buffer has `bytes`. A `wanted` algorithm
/// that the collective lacks stands for its counterpart (`chain` and `ring`, `tree` and `doubling`)
/// or, failing that, for `auto`. The nodes are taken to be even.
Choice choose(Collective collective, bool inter, int nodes, std::uint64_t bytes, Algorithm wanted,
              int ranks, const Network& network, bool bounded = false);

/// The same for a shape's collective, groups and parts; both groups of a call get the same answer.
Choice choose(const Shape& shape, std::uint64_t bytes, Algorithm wanted);

/// Whether leaving out the idle ranks of a reduction saves more than its parts' messages cost.
bool skipping_pays(const Shape& shape, Algorithm wanted);

}  // namespace venturi
