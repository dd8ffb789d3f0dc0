// Every collective in its nonblocking and persistent forms.
#include <cfenv>
#include <cmath>
#include <numeric>

#include "test/catch.h"
#include "test/shim/fixture/root_memory.h"
#include "test/shim/fixture/stand_in.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

constexpr std::array started_forms{Entry::nonblocking, Entry::persistent};

TEST_CASE("Every collective matches native in every form", "[forms]") {
  const Pretend pretend({.nodes = {0, 1, 0, 2}});
  for (const Bound bound : {Bound{}, coarse}) {
    use_rule({.bound = bound});
    const Communicator comm = everyone();
    int turn = 0;
    for (const Collective collective : collectives) {
      for (const Entry entry : {Entry::nonblocking, Entry::nonblocking_large, Entry::persistent}) {
        CAPTURE(int(entry));
        const Outcome outcome = check(comm, {.collective = collective,
                                             .root = ++turn % comm.size,
                                             .in_place = turn % 2 == int(bound.allows_loss()),
                                             .scattered = turn % 4 < 2,
                                             .entry = entry,
                                             .bound = bound});
        if (bound.allows_loss() && collective == Collective::allreduce) REQUIRE(outcome.changed);
      }
    }
  }
}

TEST_CASE("round_root writes to no file and no read-only memory in any form", "[forms]") {
  const Pretend pretend({.nodes = {0, 1, 0, 2}});
  use_rule({.bound = coarse, .more = "round_root = true"});
  const Communicator comm = everyone();
  for (const Entry entry : started_forms) check_root_memories(comm, entry);
}

TEST_CASE("Ranks whose blocks are all small encode nothing beside those whose are not", "[forms]") {
  use_rule(
      {.more = "min_bytes = 4096\ncollective = 'bcast, alltoallv, alltoallw, neighbor_alltoallv'"});
  const Communicator comm = everyone();
  for (const Collective collective :
       {Collective::alltoallv, Collective::alltoallw, Collective::neighbor_alltoallv}) {
    for (const Entry entry : started_forms) {
      for (const std::size_t values : {3, 5000, 3, 3, 5000}) {
        const bool ours = values > 3 && comm.rank < 2;
        const Outcome outcome =
            check(comm, {.collective = collective,
                         .block = [=](int from, int to) { return from + to == 1 ? values : 3; },
                         .entry = entry,
                         .route = Route::either});
        REQUIRE(outcome.traffic.accelerated_calls == (ours ? 1 : 0));
      }
    }
  }
  for (const Entry entry : started_forms) {
    check(comm, {.values = 10, .entry = entry, .route = Route::native});
  }
}

TEST_CASE("A rank whose native part is empty keeps step with the others", "[forms]") {
  use_rule({.more = "min_bytes = 4096\ncollective = 'alltoallv, alltoallw'\n"});
  const Communicator comm = everyone();
  for (const Collective collective : {Collective::alltoallv, Collective::alltoallw}) {
    for (const Entry entry : started_forms) {
      check(comm, {.collective = collective,
                   .block = [](int from, int to) { return from == 0 || to == 0 ? 2000 : 3; },
                   .in_place = true,
                   .entry = entry});
    }
  }
}

TEST_CASE("Two edges between the same neighbours are paired as native MPI pairs them", "[forms]") {
  use_rule({});
  const Communicator comm = partition(2);
  constexpr int count = 3000;
  std::vector<int> sent(2 * std::size_t(count));
  std::iota(sent.begin(), sent.end(), 10000 * comm.rank);
  const auto received_by = [&](Entry entry) {
    std::vector<int> received(sent.size());
    invoke({.collective = Collective::neighbor_alltoall,
            .send = {sent.data(), count, MPI_INT},
            .receive = {received.data(), count, MPI_INT},
            .comm = comm.handle},
           entry);
    return received;
  };
  const std::vector<int> expected = received_by(Entry::native_nonblocking);
  for (const Entry entry : started_forms) {
    REQUIRE(traffic_of([&] { REQUIRE((received_by(entry) == expected)); }).accelerated_calls == 1);
  }
}

/// Native MPI sets the terms: MPICH 4.0 needs root 0, and Open MPI the count from bystanders too.
void check_between_groups(const Communicator& comm, Collective collective, Entry entry, int count) {
  const int root = comm.id == 0 ? MPI_ROOT : comm.id < comm.first_peer_id ? MPI_PROC_NULL : 0;
  std::vector<int> sent(count, 3);
  std::vector<int> received(count, 100 + comm.id);
  const Traffic traffic = traffic_of([&] {
    invoke(
        {collective, {sent.data()}, {received.data(), count, MPI_INT}, MPI_SUM, root, comm.handle},
        entry);
  });
  REQUIRE(traffic.accelerated_calls == (count > 5 && root != MPI_PROC_NULL ? 1 : 0));
  int expected = 100 + comm.id;
  if (collective == Collective::bcast && root == 0) expected = 100;
  if (collective == Collective::reduce && root == MPI_ROOT) expected = 3 * comm.peers;
  REQUIRE(std::ranges::count(received, expected) == count);
}

TEST_CASE("Calls between groups are taken, whatever their bystanders do", "[forms]") {
  use_rule({.more = "min_bytes = 4096\n"});
  const int lower = GENERATE(1, 2);
  const Communicator comm = couple(lower, world_size() - lower);
  for (const Entry entry : started_forms) {
    for (const Collective collective : {Collective::bcast, Collective::reduce}) {
      for (const int count : {5, 5000, 5000, 5})
        check_between_groups(comm, collective, entry, count);
    }
    check(comm, {.collective = Collective::allgather, .entry = entry});
    check(comm, {.collective = Collective::allgatherv, .entry = entry, .route = Route::native});
  }
}

TEST_CASE("A sum has the bits of the blocking form, in the caller's rounding mode", "[forms]") {
  const Pretend pretend({.nodes = {0, 1, 0, 2}});
  std::vector<double> terms(30000);
  for (std::size_t i = 0; i < terms.size(); ++i)
    terms[i] = std::sin(double(i) / 100 + world_rank());
  for (const Bound bound : {Bound{}, Bound{.range = 1e-4}}) {
    use_rule({.bound = bound});
    const Communicator comm = everyone();
    std::vector<Buffer> results;
    for (const int rounding : {FE_UPWARD, FE_TONEAREST}) {
      std::fesetround(rounding);
      Trial trial{.collective = Collective::allreduce,
                  .values = terms.size(),
                  .contribution = to_buffer(terms)};
      results.push_back(perform(comm, trial).values);
      for (const Entry entry : started_forms) {
        trial.entry = entry;
        REQUIRE(difference(results.back(), perform(comm, trial).values) == "");
      }
    }
    if (!bound.allows_loss()) REQUIRE(difference(results[0], results[1]) != "");
  }
}

TEST_CASE("Only with reproducible = false is a bound timed against none", "[races]") {
  const Pretend pretend({.nodes = {0, 1, 2, 3}});
  for (const bool reproducible : {true, false}) {
    use_rule({.bound = coarse, .more = reproducible ? "" : "reproducible = false\n"});
    const Communicator comm = everyone();
    for (const Collective collective :
         {Collective::allreduce, Collective::allgather, Collective::alltoallv}) {
      // The first trial of a race has the bound, and the second has none.
      for (const bool first : {true, false}) {
        CAPTURE(reproducible, name(collective), first);
        const Traffic traffic = check(comm, {.collective = collective,
                                             .block = [](int, int) { return 1500; },
                                             .entry = Entry::nonblocking,
                                             .bound = coarse})
                                    .traffic;
        REQUIRE(traffic.trials == (reproducible ? 0 : 1));
        REQUIRE((traffic.wire_bytes < traffic.raw_bytes) == (reproducible || first));
      }
    }
  }
}

TEST_CASE("A lossless call goes natively on a link that outruns the codec", "[races]") {
  using namespace std::chrono_literals;
  const Pretend pretend({.nodes = {0, 1, 2, 3}});
  for (const bool fast : {true, false}) {
    assume_link({fast ? 80us : 1s, 1us});
    for (const Bound bound : {Bound{}, coarse}) {
      use_rule({.bound = bound});
      const Communicator comm = everyone();
      for (const Collective collective : {Collective::bcast, Collective::alltoall,
                                          Collective::alltoallv, Collective::allreduce}) {
        // Timing may change neither the order of a floating sum nor what is rounded.
        const bool native = fast && !bound.allows_loss() && collective != Collective::allreduce;
        for (const Entry entry : started_forms) {
          CAPTURE(fast, bound.allows_loss(), name(collective), int(entry));
          check(comm, {.collective = collective,
                       .block = [](int, int) { return 1500; },
                       .entry = entry,
                       .bound = bound,
                       .route = native ? Route::native : Route::accelerated});
        }
      }
    }
  }
}

}  // namespace
}  // namespace venturi::test
