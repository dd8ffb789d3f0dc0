// Seeded random calls on random machines.
#pragma once

#include <random>

#include "tools/simulator/scenario.h"

namespace venturi {

inline int below(std::mt19937& random, int limit) { return static_cast<int>(random() % limit); }

/// A multigraph with repeated edges and edges from a rank to itself, and perhaps with no edge.
inline std::vector<Transfer> random_topology(std::mt19937& random, const Scenario& scenario) {
  const bool listed = traits(scenario.collective).sends == BlockCount::listed;
  const int ranks = scenario.ranks();
  std::vector<Transfer> transfers(below(random, 4 * ranks));
  Transfer last;
  for (Transfer& transfer : transfers) {
    const int from = below(random, ranks);
    const std::array<Transfer, 6> choices{{{from, below(random, ranks)},
                                           {from, below(random, ranks)},
                                           {last.from, below(random, ranks)},
                                           {from, from},
                                           {last.to, last.from},
                                           last}};
    transfer = choices.at(below(random, choices.size()));
    transfer.bytes = scenario.blocks.at(listed ? below(random, ranks) : transfer.from);
    last = transfer;
  }
  return transfers;
}

/// Blocks are multiples of 8 bytes, and may be empty where the collective allows it.
inline Scenario random_scenario(std::mt19937& random, int most_ranks, int most_values) {
  constexpr std::array algorithms{Algorithm::automatic, Algorithm::chain, Algorithm::tree,
                                  Algorithm::doubling, Algorithm::direct};
  Scenario scenario{static_cast<Collective>(below(random, collective_names.size())),
                    algorithms.at(below(random, algorithms.size()))};
  const int ranks = 1 + below(random, most_ranks);
  const int nodes = 1 + below(random, ranks);
  const int placement = below(random, 4);
  const CollectiveTraits& row = traits(scenario.collective);
  const bool uneven = row.sends == BlockCount::listed || row.receives == BlockCount::listed;
  const int values = 1 + below(random, below(random, 3) == 0 ? 8 : most_values);
  for (int rank = 0; rank < ranks; ++rank) {
    const std::array choices{rank, rank % nodes, rank * nodes / ranks, below(random, nodes)};
    scenario.nodes.push_back(choices.at(placement));
    const std::array counts{0, values, below(random, values + 1)};
    scenario.blocks.push_back(std::uint64_t{8} * (uneven ? counts.at(below(random, 3)) : values));
  }
  if (gathers_to_all(scenario.collective) && ranks > 1 && below(random, 2) == 0) {
    scenario.first_group = 1 + below(random, ranks - 1);
  }
  if (is_neighbourhood(scenario.collective) && below(random, 4) != 0) {
    scenario.topology = random_topology(random, scenario);
  }
  scenario.root = below(random, ranks);
  scenario.round_root = below(random, 2) == 0;
  constexpr std::array<std::uint64_t, 4> chunks{0, 512, 4096, 8192};
  scenario.chunk_bytes = chunks.at(below(random, chunks.size()));
  return scenario;
}

/// A merged Alltoall on at least two nodes, of which one is shared. It has no blocks yet.
inline Scenario random_merging_scenario(std::mt19937& random, int most_ranks) {
  Scenario scenario{Collective::alltoall, Algorithm::merged};
  const int ranks = 3 + below(random, most_ranks - 2);
  const int nodes = 2 + below(random, ranks - 2);
  const int placement = below(random, 3);
  for (int rank = 0; rank < ranks; ++rank) {
    const std::array choices{rank % nodes, rank * nodes / ranks,
                             rank < 2 ? rank : below(random, nodes)};
    scenario.nodes.push_back(choices.at(placement));
  }
  return scenario;
}

}  // namespace venturi
