// The library's own communicators and messages stay out of the program's way.
#include <list>

#include "test/catch.h"
#include "test/shim/fixture/stand_in.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

TEST_CASE("Calls on a communicator whose ranks are threads stay native", "[state]") {
  use_rule({.codec = Codec::lz4});
  const Communicator comm = everyone();
  {
    const Pretend threads({.thread_communicator = comm.handle});
    for (const Collective collective : collectives) {
      check(comm, {.collective = collective, .route = Route::native});
    }
  }
  check(comm, {});
}

TEST_CASE("A pending wildcard receive gets none of the library's messages", "[state]") {
  use_rule({.codec = Codec::lz4, .more = GENERATE("", "min_bytes = '1KiB'")});
  const bool inter = GENERATE(false, true);
  const Communicator comm = inter ? couple(2, 2) : everyone();
  int letter = -1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&letter, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm.handle, &request);
  const auto soon_accelerates = [&](Collective collective) {
    for (int call = 0; call < 3; ++call)
      check(comm, {.collective = collective, .route = Route::either});
    check(comm, {.collective = collective});
  };
  soon_accelerates(Collective::allgatherv);
  if (!inter) {
    for (const Collective collective : collectives) soon_accelerates(collective);
    // Small pairs next to large ones.
    check(comm, {.collective = Collective::alltoallv,
                 .block = [](int from, int to) { return from == to ? 0U : (to % 2) * 999U + 1; },
                 .route = Route::either});
  }
  int arrived = 0;
  MPI_Test(&request, &arrived, MPI_STATUS_IGNORE);
  REQUIRE(arrived == 0);
  wait_for_all();
  MPI_Send(&comm.rank, 1, MPI_INT, comm.rank, 0, comm.handle);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  REQUIRE(letter == comm.rank);
}

TEST_CASE("The program's nonblocking collectives may be in flight", "[state]") {
  use_rule({.codec = Codec::lz4});
  const Communicator comm = everyone();
  int total = 1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, comm.handle, &request);
  check(comm, {.collective = Collective::allreduce});
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  REQUIRE(total == comm.size);
}

TEST_CASE("The program's attribute callbacks do not fire", "[state]") {
  use_rule({.codec = Codec::lz4});
  int callbacks = 0;
  const auto copy = [](MPI_Comm, int, void* count, void*, void*, int* keep) -> int {
    ++*static_cast<int*>(count);
    *keep = 0;
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(copy, MPI_COMM_NULL_DELETE_FN, &key, &callbacks);
  const bool inter = GENERATE(false, true);
  const Communicator comm = inter ? couple(1, 3) : everyone();
  MPI_Comm_set_attr(comm.handle, key, nullptr);
  check(comm, {.collective = Collective::allgather});
  REQUIRE(callbacks == 0);
  MPI_Comm_free_keyval(&key);
}

TEST_CASE("A delete callback may make calls on the communicator that is being freed", "[pair]") {
  use_rule({.codec = Codec::lz4});
  const auto communicate = [](MPI_Comm handle, int, void* calls, void*) -> int {
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_free(&copy);
    std::vector sent(20000, 1.0);
    std::vector received(sent.size(), 0.0);
    const Traffic traffic = traffic_of([&] {
      MPI_Allreduce(sent.data(), received.data(), 20000, MPI_DOUBLE, MPI_SUM, handle);
      MPI_Neighbor_allgather(sent.data(), 9000, MPI_DOUBLE, received.data(), 9000, MPI_DOUBLE,
                             handle);
    });
    const bool right = received.front() == 1 && received.back() == 2;
    *static_cast<int*>(calls) += right ? int(traffic.accelerated_calls) : 0;
    return MPI_SUCCESS;
  };
  std::array<int, 3> keys{};
  for (int& key : keys) MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, communicate, &key, nullptr);
  const bool used_before = GENERATE(false, true);
  int calls = 0;
  {
    const Communicator comm = everyone();
    MPI_Comm_set_attr(comm.handle, keys[0], &calls);
    MPI_Comm_set_attr(comm.handle, keys[1], &calls);
    if (used_before) check(comm, {.collective = Collective::neighbor_allgather});
    MPI_Comm_set_attr(comm.handle, keys[2], &calls);
  }
  REQUIRE(calls == 6);
  for (int& key : keys) MPI_Comm_free_keyval(&key);
  check(partition(1), {.collective = Collective::allgather});
}

TEST_CASE("A freed communicator's handle may come back with other members", "[state]") {
  use_rule({.codec = Codec::lz4});
  for (const int ranks : {4, 1, 3, 2, 4}) {
    check(partition(ranks), {.collective = Collective::allgather});
  }
}

TEST_CASE("A duplicate outlives its original", "[state]") {
  use_rule({.codec = Codec::lz4});
  MPI_Comm copy = MPI_COMM_NULL;
  {
    const Communicator original = everyone();
    check(original, {});
    MPI_Comm_dup(original.handle, &copy);
  }
  check(Communicator(copy), {});
}

TEST_CASE("Ranks need not be in the job's order", "[state]") {
  use_rule({.codec = Codec::lz4});
  MPI_Comm reversed = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank(), &reversed);
  const Communicator comm(as_ring(reversed));
  for (const Collective collective : collectives) check(comm, {.collective = collective});
}

TEST_CASE("Ranks may have set up different numbers of communicators", "[pair]") {
  use_rule({.codec = Codec::lz4});
  std::list<Communicator> alive;
  for (int i = 0; i < 40 && world_rank() == 1; ++i) {
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    check(alive.emplace_back(copy), {});
  }
  check(everyone(), {.collective = Collective::allreduce});
}

#if defined(MPICH) || defined(MPI_ABI)
TEST_CASE("Calls are accelerated when MPI has no communicator left", "[pair]") {
  use_rule({.codec = Codec::lz4});
  const Communicator parent = everyone();
  MPI_Comm_set_errhandler(parent.handle, MPI_ERRORS_RETURN);
  std::list<Communicator> alive;
  for (MPI_Comm copy = MPI_COMM_NULL; MPI_Comm_dup(parent.handle, &copy) == MPI_SUCCESS;) {
    MPI_Comm_set_errhandler(alive.emplace_back(copy).handle, MPI_ERRORS_ARE_FATAL);
  }
  check(alive.back(), {});
}
#endif

}  // namespace
}  // namespace venturi::test
