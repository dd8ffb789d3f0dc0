// A call that makes no progress says so once, and goes on waiting.
#include "test/shim/fixture/stalls.h"

#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

TEST_CASE("A stuck call describes itself, wherever it waits", "[pair][stalls]") {
  use_rule({.codec = Codec::lz4});
  const Communicator comm = everyone();
  const auto call = [&](Collective collective) {
    return [&comm, collective] { perform(comm, {.collective = collective, .root = 1}); };
  };
  const std::string unknown = "any of the others; probably some rank is late";
  const std::string rank_1 = "rank 1 of MPI_COMM_WORLD; probably ";
  // In the set-up, for data, in an agreement, and in the native call for the small blocks.
  require_stall("MPI_Allgather", unknown, call(Collective::allgather));
  require_stall("MPI_Bcast", rank_1 + "that rank is late", call(Collective::bcast));
  require_stall("MPI_Allreduce", rank_1 + "some rank is late", call(Collective::allreduce));
  // The ranks compare sizes on the first of these.
  call(Collective::neighbor_allgather)();
  require_stall("MPI_Neighbor_allgather", unknown, call(Collective::neighbor_allgather));
}

}  // namespace
}  // namespace venturi::test
