// Inter-communicators of every shape.
#include "test/catch.h"
#include "test/shim/fixture/stand_in.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

/// The root argument on this rank, when the root is the member with this `Communicator::id`.
int root_argument(const Communicator& comm, int root_id) {
  if (root_id == comm.id) return MPI_ROOT;
  const int remote = root_id - comm.first_peer_id;
  return remote >= 0 && remote < comm.peers ? remote : MPI_PROC_NULL;
}

/// `lower` values from each member of the lower group, and `upper` from the others.
auto by_group(int lower_size, std::size_t lower, std::size_t upper) {
  return [=](int owner, int) { return owner < lower_size ? lower : upper; };
}

TEST_CASE("Inter-communicator calls match native for all group sizes", "[inter]") {
  const std::array rules{TestRule{.codec = Codec::raw}, TestRule{.codec = Codec::lz4},
                         TestRule{.codec = Codec::quant, .bound = coarse},
                         TestRule{.codec = Codec::zfp, .bound = coarse},
                         TestRule{Algorithm::tree, Codec::quant, coarse}};
  int turn = 0;
  for (int lower = 1; lower <= 4; ++lower) {
    for (int upper = lower; lower + upper <= world_size(); upper += is_mpich ? 1 : 3) {
      const TestRule& rule = rules.at(std::size_t(++turn) % rules.size());
      INFO(rule.toml());
      use_rule(rule);
      const Communicator comm = couple(lower, upper);
      if (!comm.joined()) continue;
      const Entry entry = turn % 2 == 0 ? Entry::plain : Entry::large;
      for (const Collective collective : {Collective::bcast, Collective::reduce}) {
        for (const int root : {turn % lower, lower + turn % upper}) {
          check(comm, {.collective = collective,
                       .root = root_argument(comm, root),
                       .entry = entry,
                       .bound = rule.bound});
        }
      }
      Trial trial{.collective = Collective::allgather, .entry = entry, .bound = rule.bound};
      for (const auto& block : {by_group(lower, 2003, 1001), by_group(lower, 1, 1),
                                by_group(lower, 0, 1500), by_group(lower, 1500, 0)}) {
        trial.block = block;
        REQUIRE(check(comm, trial).traffic.last_algorithm == Algorithm::bipartite);
      }
      trial.collective = Collective::allgatherv;
      trial.scattered = true;
      check(comm, trial);
      trial.block = [](int owner, int) { return std::size_t(owner) * 701; };
      check(comm, trial);
      trial.block = [](int owner, int) -> std::size_t { return owner == 1 ? 9001 : owner % 2; };
      check(comm, trial);
    }
  }
}

TEST_CASE("Both groups take one route when only one direction is large", "[inter]") {
  use_rule({.codec = Codec::lz4, .more = "min_bytes = '32KiB'"});
  const Communicator comm = couple(3, 5);
  for (const Collective collective : {Collective::allgather, Collective::allgatherv}) {
    for (int call = 0; call < 3; ++call) {
      check(comm,
            {.collective = collective, .block = by_group(3, 5000, 1), .route = Route::either});
    }
    check(comm, {.collective = collective, .block = by_group(3, 5000, 1)});
    check(comm, {.collective = collective, .block = by_group(3, 0, 5000)});
    check(comm, {.collective = collective, .block = by_group(3, 5, 1), .route = Route::native});
    check(comm, {.collective = collective, .values = 0, .route = Route::native});
  }
}

TEST_CASE("Bystanders cannot tell a large call from a small one", "[inter]") {
  use_rule({.codec = Codec::lz4, .more = "min_bytes = '32KiB'"});
  const Collective collective = GENERATE(Collective::bcast, Collective::reduce);
  const Communicator comm = couple(3, 5);
  // The ranks first compare sizes on the fourth call, and each size gets to be that call.
  for (int call = 0; call < 3; ++call) {
    check(comm, {.collective = collective,
                 .values = 12000,
                 .root = root_argument(comm, 1),
                 .route = Route::native});
  }
  for (const std::size_t values : GENERATE(std::vector<std::size_t>{1, 9000, 0, 9000},
                                           std::vector<std::size_t>{9000, 1, 9000})) {
    for (const int root : {1, 7}) {
      check(comm, {.collective = collective,
                   .values = values,
                   .root = root_argument(comm, root),
                   .route = values > 1 ? Route::accelerated : Route::native});
    }
  }
}

TEST_CASE("Segments cut through elements, blocks and layouts", "[inter]") {
  const TestRule rule = GENERATE(TestRule{.codec = Codec::lz4}, TestRule{.bound = coarse});
  use_rule(rule);
  const Communicator comm = couple(3, 5);
  const Datatype sparse = strided(7, MPI_DOUBLE);
  const std::array types{MPI_DOUBLE, sparse.get(), MPI_PACKED};
  for (const Collective collective : {Collective::allgather, Collective::allgatherv}) {
    check(comm, {.collective = collective,
                 .values = std::size_t{14} * 101,
                 .send_type = types.at(std::size_t(comm.id) % 3),
                 .receive_type = types.at(std::size_t(comm.id) / 3),
                 .bound = rule.bound});
    check(comm, {.collective = collective, .scalar = MPI_SHORT_INT, .values = 1001});
    check(comm, {.collective = collective, .scalar = MPI_CHAR, .values = 1});
  }
}

TEST_CASE("Groups may share nodes", "[inter]") {
  const Pretend machine(
      {.nodes = GENERATE(std::vector{0, 1, 0, 1, 0, 1, 0, 1}, std::vector{0, 0, 0, 1, 1, 1, 1, 1},
                         std::vector{0, 0, 1, 1, 1, 2, 3, 0})});
  const TestRule rule = GENERATE(TestRule{.codec = Codec::raw}, TestRule{.bound = coarse});
  use_rule(rule);
  const Communicator comm = couple(3, 5);
  for (const Collective collective :
       {Collective::allgather, Collective::allgatherv, Collective::bcast, Collective::reduce}) {
    const bool rooted = is_rooted(collective);
    for (const int root : {2, 4}) {
      check(comm, {.collective = collective,
                   .values = 5001,
                   .root = rooted ? root_argument(comm, root) : 0,
                   .bound = rule.bound});
    }
  }
}

TEST_CASE("In a bipartite Allgather no rank receives a byte twice", "[inter]") {
  use_rule({Algorithm::bipartite, Codec::raw});
  const Communicator comm = couple(3, 5);
  const Outcome outcome = check(comm, {.collective = Collective::allgather, .values = 10000});
  REQUIRE(outcome.traffic.received_bytes >= outcome.values.size());
  REQUIRE(outcome.traffic.received_bytes <= outcome.values.size() * 102 / 100);
}

TEST_CASE("A Reduce between groups takes idle ranks and other ops", "[inter]") {
  use_rule({.codec = Codec::lz4});
  const Communicator comm = couple(3, 5);
  for (const int root_id : {0, 7}) {
    const int root = root_argument(comm, root_id);
    for (const int contributors : {0, 2}) {
      check(comm, {.collective = Collective::reduce,
                   .data = comm.rank < contributors ? Data::smooth : Data::zeros,
                   .root = root});
    }
    check(comm,
          {.collective = Collective::reduce, .scalar = MPI_INT, .op = MPI_BXOR, .root = root});
  }
}

TEST_CASE("The other collectives go native between groups", "[inter]") {
  use_rule({.codec = Codec::quant, .bound = coarse});
  const Communicator comm = couple(4, 4);
  for (const Collective collective : collectives) {
    if (has_inter_schedule(collective) || is_neighbourhood(collective)) continue;
    const bool rooted = is_rooted(collective);
    // Both groups of a Reduce_scatter must have the same total.
    Trial trial{.collective = collective, .block = by_group(4, 900, 900), .route = Route::native};
    if (rooted) trial.root = root_argument(comm, 1);
    check(comm, trial);
  }
}

}  // namespace
}  // namespace venturi::test
