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
  use_policy("version = 1");
  const Pretend machine({.nodes = {0, 1, 2, 3}});
  const Communicator comm = everyone();
  set_up(comm);
  const Collective collective = GENERATE(Collective::gatherv, Collective::scatterv);
  const bool takes_part = comm.rank == 1 || comm.rank == 2;
  // Long enough for each sender to race its codec.
  for (int call = 0; call < 14; ++call) {
    check(comm, {.collective = collective,
                 .block = [](int owner, int) -> std::size_t { return owner == 2 ? 40000 : owner; },
                 .root = 1,
                 .in_place = call % 2 == 0,
                 .scattered = true,
                 .route = takes_part ? Route::accelerated : Route::native});
  }
}

}  // namespace
}  // namespace venturi::test
