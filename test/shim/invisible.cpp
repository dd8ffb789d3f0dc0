// Calls that gain nothing cost nothing: the library stays out of the way of programs that have
// other things pending, make many communicators, or bend the standard.
#include <list>
#include <thread>

#include "test/catch.h"
#include "test/shim/fixture/stand_in.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

Communicator duplicate(MPI_Comm original) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(original, &copy);
  return Communicator(copy);
}

TEST_CASE("A call that all ranks know to be small causes no message", "[invisible]") {
  use_policy("version = 1");
  const Pretend machine({.nodes = {0, 1}});
  const Communicator comm = everyone();
  if (GENERATE(false, true)) set_up(comm);
  for (const Collective collective : collectives) {
    if (is_routed_by_edge(collective) && !is_rooted(collective)) continue;
    CAPTURE(name(collective));
    const std::uint64_t before = library_messages();
    for (int call = 0; call < 40; ++call) {
      perform(comm, {.collective = collective, .values = 4, .route = Route::native});
    }
    // Those that the library passes on to PMPI count too.
    const bool counted = collective == Collective::allreduce || collective == Collective::allgather;
    REQUIRE(library_messages() - before == (counted ? 40 : 0));
  }
}

TEST_CASE("A communicator is set up only once it has carried enough", "[invisible]") {
  use_policy("version = 1");
  const Pretend machine({.nodes = {0, 1}});
  const Communicator comm = everyone();
  const std::uint64_t before = library_messages();
  for (int call = 0; call < 3; ++call) {
    perform(comm, {.values = 8192, .route = Route::native});
    perform(comm, {.collective = Collective::alltoallv, .values = 1, .route = Route::native});
  }
  REQUIRE(library_messages() == before);
  REQUIRE(traffic_of([&] {
            for (int call = 0; call < 8; ++call)
              check(comm, {.values = 8192, .route = Route::either});
          }).accelerated_calls > 0);

  // That of the job was set up in MPI_Init.
  std::vector<double> values(8192);
  REQUIRE(traffic_of([&] {
            MPI_Bcast(values.data(), 8192, MPI_DOUBLE, 0, MPI_COMM_WORLD);
          }).accelerated_calls == 1);
}

TEST_CASE("No communicator is made and no error handler is set after MPI_Init", "[invisible]") {
  use_rule({.codec = Codec::lz4});
  const Pretend machine({.nodes = {0, 1}});
  const Communicator comm = everyone();
  const Communicator inter = couple(1, 1);
  const std::uint64_t before = library_intrusions();
  for (const Collective collective : collectives) check(comm, {.collective = collective});
  check(inter, {.collective = Collective::allgatherv});
  REQUIRE(library_intrusions() == before);
}

TEST_CASE("The sender of a small block need not wait for its receiver", "[eager]") {
  if (is_mpich && MPI_VERSION >= 5) skip_job("in MPICH 5 it waits natively too");
  use_policy(GENERATE("version = 1", "[[rule]]\nmin_bytes = '64KiB'\nrange_error = 1e-7"));
  const Pretend machine({.nodes = {0, 1}});
  const Communicator comm = everyone();
  if (GENERATE(false, true)) set_up(comm);
  for (const Collective collective : collectives_where(is_rooted)) {
    const int sender = traits(collective).root == Root::sends ? 0 : 1;
    for (int call = 0; call < 20; ++call) {
      if (comm.rank != sender) {
        MPI_Recv(nullptr, 0, MPI_BYTE, sender, 0, comm.handle, MPI_STATUS_IGNORE);
      }
      perform(comm, {.collective = collective, .values = 1, .route = Route::native});
      if (comm.rank == sender) MPI_Send(nullptr, 0, MPI_BYTE, 1 - sender, 0, comm.handle);
    }
  }
}

TEST_CASE("Short strings may be gathered into longer slots", "[invisible]") {
  use_policy("version = 1");
  const Pretend machine({.nodes = {0, 1}});
  const std::string own = "rank " + std::to_string(world_rank());
  const int length = int(own.size()) + 1;
  constexpr int slot = 1 << 16;
  const std::array counts{slot, slot};
  const std::array offsets{0, slot};
  for (int call = 0; call < 20; ++call) {
    std::vector<std::array<char, slot>> all(2);
    if (call % 2 == 0) {
      MPI_Gather(own.c_str(), length, MPI_CHAR, all.data(), slot, MPI_CHAR, 0, MPI_COMM_WORLD);
    } else {
      MPI_Gatherv(own.c_str(), length, MPI_CHAR, all.data(), counts.data(), offsets.data(),
                  MPI_CHAR, 0, MPI_COMM_WORLD);
    }
    REQUIRE(std::string(all[1].data()) == (world_rank() == 0 ? "rank 1" : ""));
  }
}

TEST_CASE("Scatterv may fill only a part of a receive buffer", "[invisible]") {
  use_policy("version = 1");
  const Pretend machine({.nodes = {0, 1}});
  const std::vector<int> sent(200000, 7);
  const std::array counts{100000, GENERATE(3, 99999)};
  const std::array offsets{0, 100000};
  std::vector<int> received(100000);
  MPI_Scatterv(sent.data(), counts.data(), offsets.data(), MPI_INT, received.data(),
               int(received.size()), MPI_INT, 0, MPI_COMM_WORLD);
  REQUIRE(std::count(received.begin(), received.end(), 7) == counts.at(world_rank()));
}

TEST_CASE("MPI_Comm_idup may be under way on some ranks only", "[invisible]") {
  use_policy("version = 1");
  const Pretend machine({.nodes = {0, 1}});
  const bool large = GENERATE(false, true);
  const Communicator parent = everyone();
  const Communicator other = everyone();
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  if (world_rank() == 0 || !large) MPI_Comm_idup(parent.handle, &copy, &request);
  for (int done = 0, poll = 0; poll < 10 && world_rank() == 0; ++poll) {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    usleep(1000);
  }
  check(large ? other : parent, {.collective = large ? Collective::bcast : Collective::allreduce,
                                 .values = large ? 131072U : 1U,
                                 .route = large ? Route::accelerated : Route::native});
  if (world_rank() != 0 && large) MPI_Comm_idup(parent.handle, &copy, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  REQUIRE(Communicator(copy).sum(1) == 2);
}

TEST_CASE("All the communicators that MPICH allows can be accelerated", "[invisible]") {
  use_rule({.codec = Codec::lz4});
  std::list<Communicator> alive;
  for (int i = 0; i < 2030; ++i) {
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    check(alive.emplace_back(copy), {.values = 10});
  }
  for (const Communicator& comm : alive) check(comm, {.values = 10});
}

/// Makes seeded calls on `comm` through the library and natively. False if any differ, since Catch2
/// is not thread-safe.
bool agrees_with_native(const Communicator& comm, std::uint64_t seed) {
  const Collective collective = collectives.at(random_bits(seed, 0) % collectives.size());
  constexpr std::array counts{1, 300, 9000, 70000};
  const int count = counts.at(random_bits(seed, 1) % counts.size());
  std::vector<int> sent(std::size_t(count) * std::size_t(comm.size));
  for (std::size_t i = 0; i < sent.size(); ++i) sent[i] = int(i / 8 + seed % 1000) + comm.rank;
  Side side{sent.data(), count, MPI_INT, std::vector(std::size_t(comm.size), count)};
  for (int rank = 0; rank < comm.size; ++rank) side.offsets.push_back(rank * count);
  Arguments call{collective, side, side, MPI_SUM, int(random_bits(seed, 2) % comm.size),
                 comm.handle};
  std::array results{sent, sent};
  for (const Entry entry : {Entry::plain, Entry::native}) {
    call.receive.buffer = results.at(std::size_t(entry)).data();
    invoke(call, entry);
  }
  return results[0] == results[1];
}

TEST_CASE("Random calls match native while the program has other things pending", "[pending]") {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  REQUIRE(provided == MPI_THREAD_MULTIPLE);
  use_policy("[[rule]]\nmin_bytes = '32KiB'");
  const Pretend machine({.nodes = {0, 1, 1}});
  const Communicator main_ring = everyone();
  const Communicator thread_ring = everyone();
  constexpr std::uint64_t rounds = 12;
  constexpr std::uint64_t calls = 10;
  bool thread_right = true;
  const Traffic traffic = traffic_of([&] {
    const std::jthread thread([&] {
      for (std::uint64_t call = 0; call < rounds * calls; ++call) {
        thread_right = agrees_with_native(thread_ring, 1000 + call) && thread_right;
      }
    });
    for (std::uint64_t round = 0; round < rounds; ++round) {
      const Communicator comm = duplicate(main_ring.handle);
      MPI_Comm copy = MPI_COMM_NULL;
      int letter = -1;
      int total = 1;
      std::array<MPI_Request, 3> requests{};
      MPI_Irecv(&letter, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm.handle, requests.data());
      // Open MPI 4 itself confuses the two on one communicator.
      MPI_Comm_idup((round % 2 == 0 ? comm : main_ring).handle, &copy, &requests[1]);
      MPI_Iallreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM,
                     (round % 2 == 0 ? main_ring : comm).handle, &requests[2]);
      for (std::uint64_t call = 0; call < calls; ++call) {
        CAPTURE(round, call);
        REQUIRE(agrees_with_native(comm, round * calls + call));
      }
      MPI_Send(&comm.rank, 1, MPI_INT, comm.rank, 7, comm.handle);
      MPI_Waitall(int(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
      REQUIRE(letter == comm.rank);
      REQUIRE(total == comm.size);
      REQUIRE(Communicator(copy).sum(1) == 3);
    }
  });
  REQUIRE(thread_right);
  REQUIRE(traffic.accelerated_calls > 30);
}

}  // namespace
}  // namespace venturi::test
