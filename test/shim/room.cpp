// Receive counts that give the room for a message, and not its size.
#include "test/shim/fixture/room.h"

#include "test/shim/fixture/stand_in.h"

namespace venturi::test {
namespace {

struct ThreeNodes {
  ThreeNodes() { set_up(comm); }

  Pretend machine{{.nodes = {0, 1, 2}}};
  Communicator comm = everyone();
};

TEST_CASE("A receive count may be larger than its message", "[room]") {
  const Bound bound = GENERATE(Bound{}, coarse);
  use_rule({.codec = bound.allows_loss() ? Codec::quant : Codec::lz4,
            .bound = bound,
            .more = "min_pair_bytes = '16KiB'\nmin_bytes = '16KiB'"});
  const ThreeNodes job;
  const Communicator& comm = job.comm;
  for (const Collective collective : forms_with_room) {
    check_all_rooms(comm, collective, Entry::plain, bound.absolute);
  }
  check_allgatherv_rooms(comm, Entry::plain, bound.absolute);
}

TEST_CASE("Messages of any size may arrive in a larger room during a race", "[room]") {
  use_policy("[[rule]]\nmin_pair_bytes = '16KiB'");
  const ThreeNodes job;
  const Communicator& comm = job.comm;
  for (const Collective collective : forms_with_room) {
    std::uint64_t carried = 0;
    for (std::uint64_t call = 0; call < 40; ++call) {
      const auto sent = [=](int from) { return random_bits(call / 3, from) % 3 == 0 ? 10 : 6000; };
      const auto spare = [=](int from, int to) {
        return int(random_bits(call, from * 3 + to) % 2) * 5000;
      };
      carried += check_room(comm, {collective, sent, spare});
    }
    REQUIRE(carried > 0);
  }
}

TEST_CASE("A sender of small blocks may run ahead of the root with a large one", "[room]") {
  use_rule({.codec = Codec::lz4, .more = "min_pair_bytes = '16KiB'"});
  const ThreeNodes job;
  const Communicator& comm = job.comm;
  constexpr int room = 6000;
  const std::array counts{room, room, room};
  const std::array offsets{0, room, 2 * room};
  std::vector<int> all(std::size_t{3} * room);
  if (comm.rank == 2) usleep(100'000);
  const Traffic traffic = traffic_of([&] {
    for (int call = 0; call < 6; ++call) {
      const std::vector<int> own(comm.rank == 1 && call >= 3 ? room : 1, call);
      MPI_Gatherv(own.data(), int(own.size()), MPI_INT, all.data(), counts.data(), offsets.data(),
                  MPI_INT, 0, comm.handle);
      if (comm.rank == 0) REQUIRE(all[room + (call >= 3 ? room - 1 : 0)] == call);
    }
  });
  REQUIRE(traffic.accelerated_calls == (comm.rank == 2 ? 0 : 2));
}

TEST_CASE("A sender may run ahead into a large call of another collective", "[room]") {
  use_rule({.codec = Codec::lz4, .more = "min_pair_bytes = '16KiB'"});
  const ThreeNodes job;
  const Communicator& comm = job.comm;
  constexpr int room = 6000;
  const std::array counts{room, room, room};
  const std::array offsets{0, room, 2 * room};
  std::vector<int> all(std::size_t{3} * room, comm.rank);
  std::vector<int> own(room);
  // Rank 0 thus still listens for the Gatherv when rank 1 makes its offer for the Scatterv.
  if (comm.rank == 2) usleep(100'000);
  MPI_Gatherv(own.data(), 1, MPI_INT, all.data(), counts.data(), offsets.data(), MPI_INT, 0,
              comm.handle);
  const Traffic traffic = traffic_of([&] {
    for (int call = 0; call < 2; ++call) {
      std::ranges::fill(own, 0);
      MPI_Scatterv(all.data(), counts.data(), offsets.data(), MPI_INT, own.data(), room, MPI_INT, 1,
                   comm.handle);
      REQUIRE(std::ranges::count(own, 1) == room);
    }
  });
  REQUIRE(traffic.accelerated_calls >= 1);
}

TEST_CASE("A very large block is carried again after some small calls", "[room]") {
  use_rule({.codec = Codec::lz4, .more = "min_pair_bytes = '1KiB'"});
  const ThreeNodes job;
  const Communicator& comm = job.comm;
  const auto carried = [&](int values) {
    return check_room(
        comm, {Collective::alltoallv, [=](int) { return values; }, [](int, int) { return 0; }});
  };
  carried(6000);
  for (int call = 0; call < 20; ++call) carried(1);
  REQUIRE(carried(6000) > 0);
}

TEST_CASE("Small calls send nothing again soon after the last large one", "[room]") {
  use_rule({.codec = Codec::lz4, .more = "min_pair_bytes = '16KiB'"});
  const ThreeNodes job;
  const Communicator& comm = job.comm;
  const auto messages_in = [&](int calls, std::size_t values, Route route) {
    const std::uint64_t before = library_messages();
    while (calls-- > 0) {
      perform(comm, {.collective = Collective::scatterv,
                     .block = [=](int, int) { return values; },
                     .route = route});
    }
    return library_messages() - before;
  };
  messages_in(1, 6000, Route::either);
  messages_in(1, 6000, Route::accelerated);
  messages_in(4, 1, Route::native);
  REQUIRE(messages_in(10, 1, Route::native) == 0);
}

}  // namespace
}  // namespace venturi::test
