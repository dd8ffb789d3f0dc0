// MPI_Bcast.
#include "test/catch.h"
#include "test/shim/fixture/pages.h"
#include "test/shim/fixture/root_memory.h"
#include "test/shim/fixture/stand_in.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

TEST_CASE("Bcast matches native", "[collectives]") {
  sweep(Collective::bcast, GENERATE(Algorithm::chain, Algorithm::tree));
}

TEST_CASE("Bcast never writes the root's buffer", "[collectives]") {
  use_rule({.codec = GENERATE(Codec::quant, Codec::zfp), .bound = coarse});
  const Communicator comm = everyone();
  Pages<float> field(20000);
  const Buffer original = generate(Data::smooth, Real::f32, field.size_bytes(), 0);
  constexpr int root = 3;
  if (comm.rank == root) {
    std::memcpy(field.data(), original.data(), original.size());
    field.make_read_only();
  }
  const Traffic traffic =
      traffic_of([&] { MPI_Bcast(field.data(), int(field.size()), MPI_FLOAT, root, comm.handle); });
  REQUIRE(traffic.accelerated_calls == 1);
  REQUIRE(difference(original, field.bytes(), {Real::f32, coarse}) == "");
  REQUIRE(difference(original, field.bytes()).empty() == (comm.rank == root));
}

TEST_CASE("With round_root the root holds the receivers' bits", "[collectives]") {
  use_rule({.algorithm = GENERATE(Algorithm::chain, Algorithm::tree),
            .codec = GENERATE(Codec::quant, Codec::zfp),
            .bound = coarse,
            .more = "round_root = true"});
  const Communicator comm = partition(5);
  const Datatype sparse = strided(10, MPI_DOUBLE);
  for (MPI_Datatype type : {MPI_DOUBLE, sparse.get()}) {
    REQUIRE(check(comm, {.receive_type = type, .root = 2, .bound = coarse, .round_root = true})
                .changed);
  }
}

TEST_CASE("round_root makes a Bcast from a file or from read-only memory lossless",
          "[collectives]") {
  use_rule({.algorithm = GENERATE(Algorithm::chain, Algorithm::tree),
            .bound = coarse,
            .more = "round_root = true"});
  // With neighbours, the root does not encode all its data itself.
  const Pretend machine(
      {.nodes = GENERATE(std::vector<int>{}, std::vector{0, 0, 0, 1, 1, 2, 2, 2})});
  check_root_memories(everyone(), Entry::plain);
}

TEST_CASE("Back-to-back Bcasts from changing roots stay apart", "[collectives]") {
  use_rule({GENERATE(Algorithm::chain, Algorithm::tree), Codec::lz4});
  const Communicator comm = everyone();
  for (int call = 0; call < 40; ++call) {
    const Buffer expected = generate(call % 3 == 0 ? Data::noise : Data::smooth, Real::none,
                                     1 + std::size_t(call) * 997, std::uint64_t(call));
    const int root = call * 5 % comm.size;
    Buffer buffer = comm.rank == root ? expected : Buffer(expected.size());
    const Traffic traffic = traffic_of(
        [&] { MPI_Bcast(buffer.data(), int(buffer.size()), MPI_BYTE, root, comm.handle); });
    REQUIRE(traffic.accelerated_calls == 1);
    REQUIRE(difference(expected, buffer) == "");
  }
}

}  // namespace
}  // namespace venturi::test
