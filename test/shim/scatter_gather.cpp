// MPI_Scatter and MPI_Gather.
#include "test/catch.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

TEST_CASE("Scatter matches native", "[collectives]") {
  sweep(Collective::scatter, Algorithm::direct);
}

TEST_CASE("Gather matches native", "[collectives]") {
  sweep(Collective::gather, Algorithm::direct);
}

}  // namespace
}  // namespace venturi::test
