// Buffers and counts that are unusual, but legal.
#include <sys/mman.h>

#include <complex>

#include "test/catch.h"
#include "test/shim/fixture/pages.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

TEST_CASE("Buffers need no alignment", "[datatypes]") {
  const TestRule rule = GENERATE(TestRule{.codec = Codec::raw}, TestRule{.codec = Codec::lz4},
                                 TestRule{.codec = Codec::quant, .bound = coarse},
                                 TestRule{.codec = Codec::zfp, .bound = coarse});
  use_rule(rule);
  const Communicator comm = everyone();
  for (const Collective collective : collectives) {
    check(comm, {.collective = collective,
                 .in_place = rule.codec == Codec::lz4,
                 .misalignment = std::size_t(comm.rank * 3 + 1),
                 .bound = rule.bound});
  }
}

TEST_CASE("Chunks may be tiny, and no multiple of an element", "[datatypes]") {
  const TestRule rule = GENERATE(TestRule{Algorithm::ring, Codec::raw, {}, 32},
                                 TestRule{Algorithm::tree, Codec::quant, coarse, 100},
                                 TestRule{Algorithm::doubling, Codec::zfp, coarse, 257},
                                 TestRule{Algorithm::chain, Codec::lz4, {}, 1001});
  INFO(rule.toml());
  use_rule(rule);
  const Communicator comm = everyone();
  const Datatype sparse = strided(3, MPI_C_DOUBLE_COMPLEX);
  for (const Collective collective : collectives) {
    const bool strides = comm.rank == 2 && !is_reduction(collective);
    check(comm, {.collective = collective,
                 .scalar = MPI_C_DOUBLE_COMPLEX,
                 .values = 150,
                 .receive_type = strides ? sparse.get() : MPI_C_DOUBLE_COMPLEX,
                 .in_place = rule.codec == Codec::quant,
                 .bound = rule.bound});
  }
  // An element that fills the smallest chunk.
  using Wide = std::complex<long double>;
  const Outcome sums = perform(comm, {.collective = Collective::allreduce,
                                      .scalar = MPI_C_LONG_DOUBLE_COMPLEX,
                                      .values = 20,
                                      .contribution = to_buffer(std::vector(20, Wide(1, 2)))});
  REQUIRE(from_buffer<Wide>(sums.values) == std::vector(20, Wide(comm.size, 2 * comm.size)));
}

TEST_CASE("MPI_BOTTOM is a buffer like any other", "[datatypes]") {
  use_rule({.codec = Codec::quant, .bound = coarse});
  const Communicator comm = everyone();
  const Datatype sparse = strided(5, MPI_DOUBLE);
  MPI_Datatype type = comm.rank % 2 == 0 ? MPI_DOUBLE : sparse.get();
  for (const Collective collective : data_movers) {
    for (const Bottom bottom : {Bottom::send, Bottom::receive}) {
      check(comm, {.collective = collective,
                   .send_type = type,
                   .receive_type = type,
                   .bottom = bottom,
                   .bound = coarse});
    }
  }
}

TEST_CASE("At MPI_BOTTOM the displacements may hold the addresses", "[datatypes]") {
  use_rule({.codec = Codec::lz4});
  const Communicator comm = everyone();
  // An int displacement reaches only memory this low.
  constexpr int count = 3000;
  const std::size_t bytes = sizeof(double) * count * std::size_t(comm.size);
  void* low = mmap(reinterpret_cast<void*>(1 << 28), bytes, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  REQUIRE(low != MAP_FAILED);
  std::vector<double> sent(bytes / sizeof(double), 1.5);
  Side side{sent.data(), count, MPI_DOUBLE, std::vector(std::size_t(comm.size), count)};
  for (int rank = 0; rank < comm.size; ++rank) side.offsets.push_back(rank * count);
  Arguments call{Collective::alltoallv, side, side, MPI_SUM, 0, comm.handle};
  call.receive.buffer = low;
  if (comm.rank == 1) {
    call.receive.buffer = MPI_BOTTOM;
    for (int& offset : call.receive.offsets) offset += (1 << 28) / int(sizeof(double));
  }
  REQUIRE(traffic_of([&] { invoke(call, Entry::plain); }).accelerated_calls == 1);
  REQUIRE(std::memcmp(low, sent.data(), bytes) == 0);
  munmap(low, bytes);
}

TEST_CASE("Calls without data go native", "[datatypes]") {
  use_rule({.codec = Codec::lz4});
  const Communicator comm = everyone();
  for (const Collective collective : collectives) {
    check(comm, {.collective = collective, .values = 0, .route = Route::native});
  }
}

TEST_CASE("A type of size zero is no data, whatever its count", "[datatypes]") {
  use_rule({.codec = Codec::lz4});
  const Communicator comm = everyone();
  const Datatype empty(MPI_Type_contiguous, 0, MPI_DOUBLE);
  constexpr int count = 5000;
  std::vector<int> sent(count, 7);
  std::vector<int> received(count, -1);
  const Side nothing{sent.data(), count, empty.get()};
  Arguments call{.collective = Collective::bcast, .receive = nothing, .comm = comm.handle};
  REQUIRE(traffic_of([&] { invoke(call, Entry::plain); }).accelerated_calls == 0);

  // Only rank 0 has something to contribute.
  call.collective = Collective::allgatherv;
  call.send = comm.rank == 0 ? Side{sent.data(), count, MPI_INT} : nothing;
  const std::vector zeros(std::size_t(comm.size), 0);
  call.receive = {received.data(), 0, MPI_INT, zeros, zeros};
  call.receive.counts.front() = count;
  REQUIRE(traffic_of([&] { invoke(call, Entry::plain); }).accelerated_calls == 1);
  REQUIRE(received == sent);
}

TEST_CASE("Send buffers may be read-only, and may be read more than once", "[datatypes]") {
  use_rule({.codec = Codec::quant, .bound = coarse});
  const Communicator comm = everyone();
  constexpr int count = 3000;
  Pages<double> send(count);
  for (std::size_t i = 0; i < send.size(); ++i) send[i] = 1 + double(i) / 64;
  send.make_read_only();
  const auto ranks = std::size_t(comm.size);
  const Datatype repeated(MPI_Type_vector, count / 10, 10, 0, MPI_DOUBLE);
  const auto agrees = [&](Collective collective, const Side& from) {
    std::array results{Buffer(ranks * send.size_bytes()), Buffer(ranks * send.size_bytes())};
    Arguments call{.collective = collective, .send = from, .comm = comm.handle};
    call.receive = {results[0].data(), count, MPI_DOUBLE, std::vector(ranks, count)};
    for (int rank = 0; rank < comm.size; ++rank) call.receive.offsets.push_back(rank * count);
    invoke(call, Entry::native);
    call.receive.buffer = results[1].data();
    REQUIRE(traffic_of([&] { invoke(call, Entry::plain); }).accelerated_calls == 1);
    REQUIRE(difference(results[0], results[1], {Real::f64, coarse}) == "");
  };
  agrees(Collective::reduce, {send.data()});
  agrees(Collective::allreduce, {send.data()});
  agrees(Collective::allgather, {send.data(), 1, repeated.get()});
  agrees(Collective::gather, {send.data(), count, MPI_DOUBLE});
  agrees(Collective::alltoallv,
         {send.data(), 0, MPI_DOUBLE, std::vector(ranks, count), std::vector(ranks, 0)});
}

}  // namespace
}  // namespace venturi::test
