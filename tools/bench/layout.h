// What one rank passes to a case's collective. Everything is counted in elements.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tools/bench/case.h"

namespace venturi::bench {

constexpr bool has_type_for_each_block(Collective c) {
  return traits(c).signature.has(Parameter::Kind::types);
}

struct Arrival {
  /// Its rank in the job.
  int sender = 0;
  int count = 0;
};

struct Layout {
  /// Of the call's largest buffer.
  std::uint64_t bytes = 0;
  /// What this rank contributes, and where that starts in the case's data.
  std::size_t input = 0;
  std::uint64_t position = 0;
  /// What it receives.
  std::size_t output = 0;
  /// The call's count argument, where it has only one or they are alike.
  int count = 0;
  /// The blocks of each rank (of the other group, if there is one), or of each neighbour.
  std::vector<int> counts;
  std::vector<int> displacements;
  /// A buffer has so many rows, and each row an equal share of every block.
  int rows = 1;
  /// The blocks that it receives, in order, unless they are reduced.
  std::vector<Arrival> arrivals;
  /// This rank's input goes into the receive buffer, at this offset.
  bool in_place = false;
  std::size_t in_place_offset = 0;
  /// It holds only the identity of the reduction.
  bool idle = false;
};

/// Throws if the case cannot run on so many ranks.
Layout lay_out(const Case& c, int rank, int ranks);

/// The rank that `rank` exchanges messages with: on another node, unless its own has more than half
/// of the ranks. One of an odd number has none. `leaders` names each rank's node.
std::optional<int> partner_of(int rank, std::span<const int> leaders);

/// The same as `lay_out` for a case of `Form::send`.
Layout lay_out_exchange(const Case& c, int rank, std::span<const int> leaders);

/// The size that a rule sees for a block of `count` elements: the call's, unless each edge is
/// routed on its own.
std::uint64_t size_for_rules(const Case& c, const Layout& layout, int count, int ranks);

/// An Allgatherv of blocks with these counts.
Layout lay_out_blocks(const Case& c, int rank, const std::vector<int>& counts);

}  // namespace venturi::bench
