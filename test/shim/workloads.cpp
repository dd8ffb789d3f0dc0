// The programs that the tests of whole jobs launch.
#include <unistd.h>
#include <csignal>
#include <iostream>
#include <thread>

#include "test/catch.h"
#include "test/shim/fixture/pages.h"
#include "test/shim/fixture/stand_in.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

/// Verifies nothing about the route: the tests read that from the log and the report.
void run_workload() {
  const Communicator comm = everyone();
  for (const std::size_t values : {1, 131072}) {
    check(comm, {.values = values, .bound = coarse, .route = Route::either});
  }
  check(comm, {.collective = Collective::allreduce,
               .values = 65536,
               .bound = coarse,
               .route = Route::either});
}

TEST_CASE("Two Bcasts and an Allreduce", "[workload]") { run_workload(); }

TEST_CASE("Two Bcasts and an Allreduce that must go native", "[native-workload]") {
  world_rank();
  REQUIRE(traffic_of(run_workload).accelerated_calls == 0);
}

TEST_CASE("Rank 0 reads its input for longer than the library's patience", "[late-workload]") {
  if (world_rank() == 0) sleep(22);
  std::vector<int> values(1 << 16, world_rank());
  MPI_Bcast(values.data(), int(values.size()), MPI_INT, 0, MPI_COMM_WORLD);
  REQUIRE(values.back() == 0);
}

TEST_CASE("Threads whose calls overlap", "[threads-workload]") {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  const std::array comms{everyone(), everyone(), everyone()};
  std::vector<std::jthread> threads;
  threads.reserve(comms.size());
  for (const Communicator& comm : comms) {
    threads.emplace_back([&comm] {
      if (comm.rank == 0) usleep(300'000);
      int value = 0;
      MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm.handle);
    });
  }
  REQUIRE(provided == MPI_THREAD_MULTIPLE);
}

TEST_CASE("Calls that verify mode must not spoil", "[delicate-workload]") {
  const Communicator comm = everyone();
  constexpr int count = 5000;
  Pages<double> table(std::size_t{count} * std::size_t(comm.size));
  std::fill_n(table.data(), table.size(), 3.0);
  table.make_read_only();
  std::vector<double> part(count, comm.rank == 0 ? 3.0 : 0.0);
  const Side own{comm.rank == 0 ? MPI_IN_PLACE : part.data(), count, MPI_DOUBLE};
  Side all{table.data(), count, MPI_DOUBLE, std::vector(std::size_t(comm.size), count)};
  for (int rank = 0; rank < comm.size; ++rank) all.offsets.push_back(rank * count);
  // Native MPI compares these as if they had a sign.
  std::vector<unsigned> bits(count, comm.rank == 1 ? 0x80000000U : 1U);
  const Traffic traffic = traffic_of([&] {
    for (const Collective collective : {Collective::scatter, Collective::scatterv}) {
      invoke({collective, all, own, MPI_SUM, 0, comm.handle}, Entry::plain);
    }
    MPI_Allreduce(MPI_IN_PLACE, bits.data(), count, MPI_UNSIGNED, MPI_MAX, comm.handle);
  });
  REQUIRE(traffic.accelerated_calls == 3);
  REQUIRE(part.back() == 3.0);
  REQUIRE(bits.back() == 0x80000000U);

  // Open MPI would write these eight times as far from the start.
  std::vector<double> own_block(std::size_t{2} * count);
  const Side from{part.data(), 0, MPI_DATATYPE_NULL, {count}, {0}, {MPI_DOUBLE}};
  const Side to{own_block.data(), 0, MPI_DATATYPE_NULL, {count}, {800}, {MPI_DOUBLE}};
  invoke({Collective::alltoallw, from, to, MPI_SUM, 0, MPI_COMM_SELF}, Entry::plain);
  REQUIRE(own_block[100 + count / 2] == 3.0);
}

TEST_CASE("No collective", "[idle-workload]") { REQUIRE(world_size() > 1); }

TEST_CASE("Every collective, in place and not", "[wide-workload]") {
  const Communicator comm = everyone();
  const Datatype sparse = strided(5, MPI_DOUBLE);
  for (const Collective collective : collectives) {
    for (const bool in_place : {false, true}) {
      check(comm, {.collective = collective,
                   .receive_type = is_reduction(collective) ? MPI_DOUBLE : sparse.get(),
                   .data = Data::special,
                   // MPICH 4.0 crashes on a Reduce in place at any other root.
                   .root = collective == Collective::reduce ? 0 : 1,
                   .in_place = in_place,
                   .scattered = true,
                   .bound = coarse});
    }
  }
  // Rounding makes these sums differ from native MPI's, which breaks no promise.
  std::vector<float> values(5000);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = float(comm.rank == 1 ? -2e9 : 1e9) / 3 + float(random_bits(comm.id, i) % 999);
  }
  perform(comm, {.collective = Collective::allreduce,
                 .scalar = MPI_FLOAT,
                 .values = values.size(),
                 .contribution = to_buffer(values)});

  const Communicator inter = couple(1, comm.size - 1);
  const int root = inter.id == 0 ? 0 : inter.rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
  check(inter, {.collective = Collective::allgatherv, .bound = coarse});
  check(inter, {.collective = Collective::bcast, .root = root, .bound = coarse});
  check(inter,
        {.collective = Collective::reduce, .root = root, .bound = coarse, .route = Route::either});
}

TEST_CASE("A Bcast that native MPI gets wrong", "[corrupt-workload]") {
  const Communicator comm = everyone();
  const Pretend fault({.corrupt_bcast = comm.rank == 1});
  perform(comm, {.scalar = MPI_INT, .values = 200000});
}

TEST_CASE("The same Bcast many times between nodes", "[repeated-workload]") {
  const Pretend machine({.nodes = {0, 1, 2}});
  const Communicator comm = everyone();
  for (int call = 0; call < 100; ++call) check(comm, {.values = 32768, .route = Route::either});
}

TEST_CASE("Calls that native MPI wins, and then other data", "[outrun-workload]") {
  const Pretend machine({.nodes = {0, 1, 2}, .slow_messages = true});
  const Communicator comm = everyone();
  std::vector<std::uint64_t> values(16384);
  const auto broadcast = [&](int calls, bool zeros) {
    return traffic_of([&] {
      for (int call = 0; call < calls; ++call) {
        for (std::size_t i = 0; i < values.size() && comm.rank == 0; ++i) {
          values[i] = zeros ? 0 : random_bits(1, i);
        }
        MPI_Bcast(values.data(), int(values.size()), MPI_UINT64_T, 0, comm.handle);
        REQUIRE(values.back() == (zeros ? 0 : random_bits(1, values.size() - 1)));
      }
    });
  };
  REQUIRE(broadcast(100, false).accelerated_calls > 0);
  const std::uint64_t before = library_messages();
  REQUIRE(broadcast(600, false).accelerated_calls == 0);
  REQUIRE(library_messages() - before < 80);
  REQUIRE(broadcast(520, true).trials > 0);
}

TEST_CASE("A Bcast that must never finish", "[stranded-workload]") {
  // A rank without the library gives a wrong delivery time to arrive, and then stops spinning.
  if (world_rank() == 1) {
    (void)std::signal(SIGALRM, [](int) { pause(); });
    alarm(2);
  }
  std::array<std::byte, 4096> buffer{};
  MPI_Bcast(buffer.data(), int(buffer.size()), MPI_BYTE, 0, MPI_COMM_WORLD);
  std::cout << "delivered" << std::endl;
}

}  // namespace
}  // namespace venturi::test
