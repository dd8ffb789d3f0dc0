// The cost model from which `auto` picks a schedule and a chunk size. Its constants are fixed, not
// measured, because the choice sets the order of a sum.
#pragma once

#include <cstdint>
#include <vector>

#include "algorithms/plan.h"

namespace venturi {

/// The network that the model assumes, as the bytes that a link carries in the same time.
struct Network {
  /// 2 microseconds at 100 Gbit/s. Other messages may use the link meanwhile.
  static constexpr std::uint64_t latency = 25'000;
  /// 0.5 microseconds for which each message occupies the link, whatever its size.
  static constexpr std::uint64_t overhead = 6'250;
};

/// How the MPI fares over sockets with large messages, whose senders wait for an answer.
enum class Rendezvous : std::uint8_t { fast, slow };

struct Choice {
  Algorithm algorithm = Algorithm::native;
  std::uint64_t chunk_bytes = 0;
  /// Under a rule with a bound, where chunks shrink to a fraction.
  std::uint64_t bounded_chunk_bytes = 0;
  /// Where nothing is encoded. It differs only where the chunks do not set the order of a sum.
  std::uint64_t raw_chunk_bytes = 0;

  /// The size nearest to a rule's `wanted` one that the engine takes; ours if that is zero.
  [[nodiscard]] std::uint64_t chunk_for(std::uint64_t wanted, Codec codec, Bound bound) const;
};

/// The algorithms that a collective has.
std::vector<Algorithm> candidates(Collective collective, bool inter);

/// The schedule for a call on `nodes` nodes whose largest buffer has `bytes`. A `wanted` algorithm
/// that the collective lacks stands for its counterpart (`chain` and `ring`, `tree` and `doubling`)
/// or, failing that, for `auto`.
Choice choose(Collective collective, bool inter, int nodes, std::uint64_t bytes, Algorithm wanted,
              int ranks, Rendezvous rendezvous = Rendezvous::fast);

/// The same for a shape's collective and groups; both groups of a call get the same answer.
Choice choose(const Shape& shape, std::uint64_t bytes, Algorithm wanted,
              Rendezvous rendezvous = Rendezvous::fast);

}  // namespace venturi
