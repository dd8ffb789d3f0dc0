// The four reducing collectives.
#include "test/catch.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

TEST_CASE("Reduce matches native", "[reductions]") {
  sweep(Collective::reduce, GENERATE(Algorithm::chain, Algorithm::tree));
}

TEST_CASE("Allreduce matches native", "[reductions]") {
  sweep(Collective::allreduce, GENERATE(Algorithm::ring, Algorithm::doubling, Algorithm::direct));
}

TEST_CASE("Reduce_scatter matches native", "[reductions]") {
  sweep(Collective::reduce_scatter,
        GENERATE(Algorithm::ring, Algorithm::doubling, Algorithm::direct));
}

TEST_CASE("Reduce_scatter_block matches native", "[reductions]") {
  sweep(Collective::reduce_scatter_block, GENERATE(Algorithm::ring, Algorithm::doubling));
}

TEST_CASE("Reduce_scatter in place moves a result over its own operands", "[reductions]") {
  use_rule({GENERATE(Algorithm::ring, Algorithm::doubling), Codec::lz4});
  const Communicator comm = partition(5);
  const auto block = [](int owner, int) -> std::size_t { return owner == 1 ? 40000 : 700; };
  check(comm, {.collective = Collective::reduce_scatter, .block = block, .in_place = true});
}

TEST_CASE("Bounded MIN and MAX stay within the bound", "[reductions]") {
  use_rule({GENERATE(Algorithm::ring, Algorithm::doubling), Codec::quant, coarse});
  const Communicator comm = partition(5);
  for (const Collective collective : reductions) {
    for (MPI_Op op : {MPI_MIN, MPI_MAX}) {
      const Outcome outcome =
          check(comm, {.collective = collective, .scalar = MPI_FLOAT, .op = op, .bound = coarse});
      REQUIRE(comm.sum(outcome.traffic.wire_bytes) < comm.sum(outcome.traffic.raw_bytes) / 3);
    }
  }
}

TEST_CASE("PROD is never lossy", "[reductions]") {
  use_rule({.codec = GENERATE(Codec::quant, Codec::zfp), .bound = coarse});
  // Products of two are the same in any order.
  const Communicator comm = first_ranks(2);
  if (!comm.joined()) return;
  for (const Collective collective : reductions) {
    check(comm, {.collective = collective, .op = MPI_PROD});
  }
}

TEST_CASE("MINLOC, MAXLOC and the program's own ops go native", "[reductions]") {
  use_rule({.codec = Codec::quant, .bound = coarse});
  const Communicator comm = partition(5);
  const auto keep_left = [](void* left, void* right, int* count, MPI_Datatype*) {
    std::memcpy(right, left, std::size_t(*count) * sizeof(double));
  };
  MPI_Op own = MPI_OP_NULL;
  MPI_Op_create(keep_left, GENERATE(0, 1), &own);
  for (const Collective collective : reductions) {
    check(comm, {.collective = collective, .op = own, .route = Route::native});
    for (MPI_Op op : {MPI_MINLOC, MPI_MAXLOC}) {
      check(comm, {.collective = collective, .scalar = MPI_2INT, .op = op, .route = Route::native});
    }
  }
  MPI_Op_free(&own);
}

}  // namespace
}  // namespace venturi::test
