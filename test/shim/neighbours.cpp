// The neighbourhood collectives, on every kind of topology.
#include "test/catch.h"
#include "test/shim/fixture/stand_in.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

const std::vector neighbourhoods = collectives_where(is_neighbourhood);

TEST_CASE("Neighbourhood collectives match native on a ring", "[neighbours]") {
  sweep(GENERATE(from_range(neighbourhoods)), Algorithm::direct);
}

Communicator grid(std::vector<int> sizes, std::vector<int> periodic) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_WORLD, int(sizes.size()), sizes.data(), periodic.data(), 0, &comm);
  return Communicator(comm);
}

/// Seeded edges in one direction, some repeated and some from a rank to itself. Rank 0 has none.
Communicator directed_graph(std::uint64_t seed) {
  std::vector<int> sources;
  std::vector<int> destinations;
  for (std::uint64_t edge = 0; edge < 20; ++edge) {
    const int from = 1 + int(random_bits(seed, edge) % 4);
    const int to = 1 + int(random_bits(seed + 1, edge) % 5);
    if (from == world_rank()) destinations.push_back(to);
    if (to == world_rank()) sources.push_back(from);
  }
  const int none = 0;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Dist_graph_create_adjacent(
      MPI_COMM_WORLD, int(sources.size()), sources.empty() ? &none : sources.data(), MPI_UNWEIGHTED,
      int(destinations.size()), destinations.empty() ? &none : destinations.data(), MPI_UNWEIGHTED,
      MPI_INFO_NULL, 0, &comm);
  return Communicator(comm);
}

Communicator star() {
  const std::array index{3, 4, 5, 6};
  const std::array edges{3, 1, 2, 0, 0, 0};
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Graph_create(MPI_COMM_WORLD, 4, index.data(), edges.data(), 0, &comm);
  return Communicator(comm);
}

void check_neighbourhoods(const Communicator& comm, Bound bound) {
  if (!comm.joined()) return;
  for (const Collective collective : neighbourhoods) {
    // MPICH 4.0 confuses the numbers of sources and destinations there.
    if (is_mpich && collective == Collective::neighbor_alltoallw &&
        comm.sum(comm.sources.size() != comm.destinations.size()) > 0) {
      continue;
    }
    const Trial trial{.collective = collective,
                      .values = 3000,
                      .scattered = true,
                      .bound = bound,
                      .route = Route::either};
    REQUIRE(comm.sum(check(comm, trial).traffic.accelerated_calls) > 0);
  }
}

TEST_CASE("Open borders, repeated edges and edges to oneself are as native", "[neighbours]") {
  const TestRule rule = GENERATE(TestRule{.codec = Codec::lz4}, TestRule{.bound = coarse});
  use_rule(rule);
  const Pretend machine({.nodes = {0, 0, 1, 2, 1, 3, 4, 4}});
  check_neighbourhoods(grid({3, 2}, {0, 0}), rule.bound);
  check_neighbourhoods(grid({2, 2}, {1, 1}), rule.bound);
  check_neighbourhoods(grid({1, 3, 2}, {1, 0, 1}), rule.bound);
  check_neighbourhoods(grid({1}, {1}), rule.bound);
  check_neighbourhoods(star(), rule.bound);
  for (const std::uint64_t seed : {1, 3}) check_neighbourhoods(directed_graph(seed), rule.bound);
}

TEST_CASE("Small edges stay native beside large ones", "[neighbours]") {
  use_rule({.codec = Codec::lz4, .more = "min_bytes = '16KiB'"});
  const Communicator comm = directed_graph(5);
  set_up(comm);
  const auto block = [](int from, int to) -> std::size_t { return from % 2 * to * 1000 + 1; };
  std::uint64_t accelerated = 0;
  for (int call = 0; call < 5; ++call) {
    for (const Collective collective :
         {Collective::neighbor_allgatherv, Collective::neighbor_alltoallv}) {
      const Trial trial{.collective = collective, .block = block, .route = Route::either};
      accelerated += check(comm, trial).traffic.accelerated_calls;
    }
  }
  REQUIRE(comm.sum(accelerated) > 0);
}

TEST_CASE("Under a bound, neighbours on and off the node get the same bits", "[neighbours]") {
  use_rule({.bound = coarse});
  const Pretend machine({.nodes = {0, 0, 1, 1, 2, 2, 3, 3}});
  const Communicator comm = everyone();
  const Outcome outcome =
      check(comm, {.collective = Collective::neighbor_allgather, .bound = coarse});
  REQUIRE(outcome.changed);
  // Each block arrives once from the left and once from the right.
  const std::size_t half = outcome.values.size() / 2;
  REQUIRE(comm.sum(fingerprint(ConstBytes(outcome.values).first(half))) ==
          comm.sum(fingerprint(ConstBytes(outcome.values).last(half))));
}

}  // namespace
}  // namespace venturi::test
