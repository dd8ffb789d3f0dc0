// MPI_Allgather and MPI_Allgatherv within a group.
#include "test/catch.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

TEST_CASE("Allgather matches native", "[collectives]") {
  sweep(Collective::allgather, GENERATE(Algorithm::ring, Algorithm::doubling));
}

TEST_CASE("Allgatherv matches native", "[collectives]") {
  sweep(Collective::allgatherv, GENERATE(Algorithm::ring, Algorithm::doubling));
}

TEST_CASE("Allgatherv takes very uneven counts", "[collectives]") {
  use_rule({GENERATE(Algorithm::ring, Algorithm::doubling), Codec::quant, coarse});
  const Communicator comm = partition(GENERATE(8, 5));
  for (const std::size_t others : {0, 1}) {
    const auto block = [&](int owner, int) { return owner == 2 ? 30011 : others; };
    check(comm, {.collective = Collective::allgatherv,
                 .block = block,
                 .in_place = others == 0,
                 .scattered = true,
                 .bound = coarse});
  }
}

TEST_CASE("Allgatherv tolerates equal blocks at one displacement, as native does",
          "[collectives]") {
  use_rule({GENERATE(Algorithm::ring, Algorithm::doubling), Codec::lz4});
  const Communicator comm = partition(4);
  const std::vector counts{20000, 20000, 10000, 10000};
  Buffer sent(20000, std::byte{7});
  Buffer received(sent.size());
  const Arguments call{.collective = Collective::allgatherv,
                       .send = {sent.data(), counts.at(std::size_t(comm.rank)), MPI_BYTE},
                       .receive = {received.data(), 0, MPI_BYTE, counts, {0, 0, 0, 0}},
                       .comm = comm.handle};
  REQUIRE(traffic_of([&] { invoke(call, Entry::plain); }).accelerated_calls == 1);
  REQUIRE(difference(sent, received) == "");
}

TEST_CASE("Allgather sends each block once to each other rank", "[collectives]") {
  use_rule({GENERATE(Algorithm::ring, Algorithm::doubling), Codec::raw});
  const Communicator comm = partition(5);
  const Traffic traffic =
      check(comm, {.collective = Collective::allgather, .scalar = MPI_BYTE, .values = 10000})
          .traffic;
  REQUIRE(comm.sum(traffic.raw_bytes) == std::uint64_t(comm.size * (comm.size - 1) * 10000));
  REQUIRE(comm.sum(traffic.received_bytes) == comm.sum(traffic.wire_bytes));
}

}  // namespace
}  // namespace venturi::test
