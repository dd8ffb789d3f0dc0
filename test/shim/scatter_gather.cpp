// MPI_Scatter(v) and MPI_Gather(v).
#include "test/catch.h"
#include "test/shim/fixture/stand_in.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

TEST_CASE("Scatter, Gather and their forms with counts match native", "[collectives]") {
  sweep(
      GENERATE(Collective::scatter, Collective::gather, Collective::scatterv, Collective::gatherv),
      Algorithm::direct);
}

TEST_CASE("Only the large blocks of a Gatherv or Scatterv are taken", "[routes]") {
  use_policy("[[rule]]\nmin_bytes = '128KiB'");
  const Pretend machine({.nodes = {0, 1, 2, 3}});
  const Communicator comm = everyone();
  set_up(comm);
  const Collective collective = GENERATE(Collective::gatherv, Collective::scatterv);
  const bool takes_part = comm.rank == 1 || comm.rank == 2;
  Trial trial{.collective = collective,
              .block = [](int owner, int) -> std::size_t { return owner == 2 ? 40000 : owner; },
              .root = 1,
              .scattered = true,
              .route = Route::native};
  check(comm, trial);
  trial.route = takes_part ? Route::accelerated : Route::native;
  check(comm, trial);
  trial.route = takes_part ? Route::either : Route::native;
  for (int call = 0; call < 30; ++call) {
    trial.in_place = call % 2 == 0;
    REQUIRE(comm.sum(check(comm, trial).traffic.accelerated_calls) % 2 == 0);
  }
}

TEST_CASE("The root of a Gatherv or Scatterv can hand it back to native MPI", "[routes]") {
  use_policy("[[rule]]\nmin_bytes = '128KiB'");
  const Collective collective = GENERATE(Collective::gatherv, Collective::scatterv);
  const Pretend machine({.nodes = {0, 1, 2, 3}, .slow_messages = true});
  const Communicator comm = everyone();
  const auto block = [](int owner, int) -> std::size_t { return owner == 2 ? 20000 : 1; };
  check(comm, {.values = 70000});
  const Trial trial{.collective = collective, .block = block, .route = Route::either};
  const auto calls = [&](int count) {
    return comm.sum(traffic_of([&] {
                      for (int call = 0; call < count; ++call) check(comm, trial);
                    }).accelerated_calls);
  };
  REQUIRE(calls(20) > 0);
  REQUIRE(calls(20) == 0);
}

}  // namespace
}  // namespace venturi::test
