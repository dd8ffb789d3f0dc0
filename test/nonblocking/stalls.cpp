// A call that another rank does not start says so once, and goes on waiting.
#include "test/shim/fixture/stalls.h"

#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

TEST_CASE("A stuck nonblocking call describes itself", "[requests]") {
  use_rule({});
  const Communicator comm = everyone();
  const auto call = [&](Collective collective) {
    return [&comm, collective] {
      perform(comm, {.collective = collective, .entry = Entry::nonblocking});
    };
  };
  const std::string cause = "; probably some rank has not started this call";
  const std::string unknown = "any of the others" + cause;
  require_stall("MPI_Iallgather", unknown, call(Collective::allgather));
  require_stall("MPI_Iallreduce", "rank 1 of MPI_COMM_WORLD" + cause, call(Collective::allreduce));
  require_stall("MPI_Ineighbor_alltoall", unknown, call(Collective::neighbor_alltoall));
}

}  // namespace
}  // namespace venturi::test
