// Ranks that pass only the identity carry no payload, and change no result.

#include "test/catch.h"
#include "test/shim/fixture/serial.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

constexpr std::size_t vector_values = std::size_t{64} * 1024;

TEST_CASE("An idle rank sends and receives no payload in a Reduce", "[reductions]") {
  use_rule({GENERATE(Algorithm::chain, Algorithm::tree), Codec::raw, {}, 0});
  const Communicator comm = everyone();
  const bool contributes = comm.rank == 2 || comm.rank == 5;
  const std::array ops{std::pair{Op::sum, MPI_SUM}, std::pair{Op::max, MPI_MAX},
                       std::pair{Op::min, MPI_MIN}, std::pair{Op::prod, MPI_PROD}};
  for (const auto& [op, handle] : ops) {
    for (const int root : {0, 5}) {
      CAPTURE(name(op));
      const Buffer input = contributes
                               ? operands(Number::f32, op, vector_values, std::uint64_t(comm.rank))
                               : identities(Number::f32, op, vector_values, root == 0);
      const Traffic traffic = check(comm, {.collective = Collective::reduce,
                                           .scalar = MPI_FLOAT,
                                           .values = vector_values,
                                           .contribution = input,
                                           .op = handle,
                                           .root = root})
                                  .traffic;
      if (!contributes && comm.rank != root) {
        REQUIRE(traffic.wire_bytes == 0);
        REQUIRE(traffic.received_bytes == 0);
      }
      REQUIRE(comm.sum(traffic.wire_bytes) <= input.size() * (root == 0 ? 22 : 11) / 10);
    }
  }
}

TEST_CASE("A rank that fills part of the vector pays for that part", "[reductions]") {
  use_rule({GENERATE(Algorithm::chain, Algorithm::tree), Codec::raw, {}, 0});
  const Communicator comm = everyone();
  const std::size_t share = vector_values * sizeof(double) / std::size_t(comm.size);
  Buffer input(vector_values * sizeof(double));
  const Buffer part = generate(Data::smooth, Real::f64, share, std::uint64_t(comm.rank));
  std::memcpy(&input.at(share * std::size_t(comm.rank)), part.data(), share);
  Trial trial{.collective = Collective::reduce, .values = vector_values, .contribution = input};
  REQUIRE(check(comm, trial).traffic.wire_bytes <= share * 11 / 10);
  trial.collective = Collective::allreduce;
  check(comm, trial);
}

TEST_CASE("A single value among identities is not missed", "[reductions]") {
  const Bound bound = GENERATE(Bound{}, coarse);
  use_rule({.algorithm = Algorithm::ring, .bound = bound});
  const Communicator comm = everyone();
  for (const std::size_t count : {63, 65, 10007}) {
    std::vector<double> values(count);
    values.at(std::size_t(comm.rank) * (count - 1) / std::size_t(comm.size - 1)) = 3 + comm.rank;
    for (const Collective collective : {Collective::reduce, Collective::allreduce}) {
      check(comm, {.collective = collective,
                   .values = count,
                   .contribution = to_buffer(values),
                   .bound = bound});
    }
  }
}

TEST_CASE("Skipping idle ranks changes no result", "[reductions]") {
  use_rule({GENERATE(Algorithm::ring, Algorithm::doubling), Codec::lz4});
  const Communicator comm = partition(5);
  const Collective collective = GENERATE(Collective::reduce, Collective::allreduce);
  const auto expect = [&]<class T>(MPI_Datatype type, MPI_Op op, T one, T others, T result) {
    CAPTURE(one, others, result);
    constexpr std::size_t count = 2000;
    for (const int root : {0, 1}) {
      const Buffer input = to_buffer(std::vector(count, comm.rank == 1 ? one : others));
      const Outcome outcome = perform(comm, {.collective = collective,
                                             .scalar = type,
                                             .values = count,
                                             .contribution = input,
                                             .op = op,
                                             .root = root});
      if (outcome.values.empty()) continue;
      REQUIRE(difference(to_buffer(std::vector(count, result)), outcome.values) == "");
    }
  };
  expect(MPI_INT, MPI_MAX, -5, 0, 0);
  expect(MPI_DOUBLE, MPI_MIN, 5.0, 0.0, 0.0);
  expect(MPI_INT, MPI_PROD, 5, 0, 0);
  expect(MPI_INT, MPI_LOR, 5, 0, 1);
  expect(MPI_INT, MPI_LXOR, 5, 0, 1);
  expect(MPI_INT, MPI_LAND, 5, 1, 1);
  expect(MPI_DOUBLE, MPI_SUM, -0.0, 0.0, 0.0);
  expect(MPI_DOUBLE, MPI_SUM, -0.0, -0.0, -0.0);
  expect(MPI_DOUBLE, MPI_SUM, 0.0, 0.0, 0.0);
  constexpr double largest = std::numeric_limits<double>::max();
  constexpr double infinity = std::numeric_limits<double>::infinity();
  expect(MPI_DOUBLE, MPI_MIN, infinity, largest, largest);
  expect(MPI_DOUBLE, MPI_MIN, largest, infinity, largest);
  expect(MPI_DOUBLE, MPI_MAX, -infinity, -infinity, -infinity);
}

}  // namespace
}  // namespace venturi::test
