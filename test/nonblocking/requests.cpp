// What a program may do with a call's request and handles.
#include "test/catch.h"
#include "test/nonblocking/completers.h"
#include "test/nonblocking/sum.h"
#include "test/shim/fixture/world.h"

namespace venturi::test {
namespace {

TEST_CASE("Requests mix with native ones in every Wait and Test form", "[requests]") {
  use_rule({});
  const Communicator comm = everyone();
  Sum persistent(comm.handle, 1);
  MPI_Request kept = persistent.init();
  for (const Completer& complete : completers()) {
    // It is inactive now.
    REQUIRE(wait_for(kept) == MPI_SUCCESS);
    persistent.refill();
    Sum once(comm.handle, 2);
    std::array<MPI_Request, 3> requests{kept};
    const Traffic traffic = traffic_of([&] {
      MPI_Start(requests.data());
      MPI_Ibarrier(comm.handle, &requests[1]);
      requests[2] = once.start();
      complete_all(complete, requests);
    });
    REQUIRE(traffic.accelerated_calls == 2);
    REQUIRE((persistent.is_right() && once.is_right()));
    REQUIRE((requests[0] == kept && requests[2] == MPI_REQUEST_NULL));
  }
  MPI_Request_free(&kept);
}

TEST_CASE("Waitany returns for a native request while a call cannot end", "[requests]") {
  use_rule({});
  const Communicator comm = everyone();
  Sum sum(comm.handle, 1);
  std::vector<MPI_Request> requests(2, MPI_REQUEST_NULL);
  if (comm.rank == 0) {
    requests[0] = sum.start();
    MPI_Irecv(nullptr, 0, MPI_INT, 1, 0, comm.handle, &requests[1]);
    int index = 0;
    MPI_Waitany(2, requests.data(), &index, MPI_STATUS_IGNORE);
    REQUIRE(index == 1);
    wait_for_all();
  } else {
    MPI_Send(nullptr, 0, MPI_INT, 0, 0, comm.handle);
    wait_for_all();
    requests[0] = sum.start();
  }
  wait_for(requests);
  REQUIRE(sum.is_right());
}

TEST_CASE("The datatype, the arrays and the communicator may go before the call runs",
          "[requests]") {
  use_rule({});
  constexpr int pairs = 3000;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  const std::vector<int> sent(4 * std::size_t(pairs), world_rank() + 1);
  std::vector<int> received(4 * std::size_t(pairs));
  const Traffic traffic = traffic_of([&] {
    MPI_Request request = MPI_REQUEST_NULL;
    if (world_rank() == 1) wait_for_all();
    {
      const Datatype type = strided(pairs, MPI_INT);
      std::vector<int> counts{2 * pairs, 2 * pairs};
      std::vector<int> offsets{2 * pairs, 0};
      MPI_Iallgatherv(sent.data(), 1, type.get(), received.data(), counts.data(), offsets.data(),
                      MPI_INT, comm, &request);
      std::ranges::fill(counts, -1);
      std::ranges::fill(offsets, -1);
    }
    MPI_Comm_free(&comm);
    if (world_rank() == 0) wait_for_all();
    wait_for(request);
  });
  REQUIRE(traffic.accelerated_calls == 1);
  REQUIRE(std::count(received.begin(), received.begin() + 2 * pairs, 2) == 2 * pairs);
  REQUIRE(std::count(received.begin() + 2 * pairs, received.end(), 1) == 2 * pairs);
}

TEST_CASE("A user's op stays native, and bad arguments get native MPI's error", "[requests]") {
  use_rule({});
  const Communicator comm = everyone();
  MPI_Comm_set_errhandler(comm.handle, MPI_ERRORS_RETURN);
  std::vector<int> values(5000, 1);
  MPI_Op op = MPI_OP_NULL;
  MPI_Op_create([](void*, void* into, int* count,
                   MPI_Datatype*) { std::fill_n(static_cast<int*>(into), *count, 9); },
                1, &op);
  const Traffic traffic = traffic_of([&] {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, values.data(), 5000, MPI_INT, op, comm.handle, &request);
    MPI_Op_free(&op);
    wait_for(request);
    int error = MPI_Ibcast(values.data(), 5000, MPI_INT, 99, comm.handle, &request);
    MPI_Error_class(error, &error);
    REQUIRE(error == MPI_ERR_ROOT);
  });
  REQUIRE(traffic.accelerated_calls == 0);
  REQUIRE(values.back() == 9);
}

TEST_CASE("One rank may repeat a small call that MPI has refused", "[requests]") {
  use_rule({.more = "min_bytes = 4096\n"});
  const Communicator comm = everyone();
  MPI_Comm_set_errhandler(comm.handle, MPI_ERRORS_RETURN);
  const std::array counts{1, 1};
  const std::array offsets{0, 1};
  std::array<int, 2> received{};
  MPI_Request request = MPI_REQUEST_NULL;
  const auto gather = [&](MPI_Datatype type) {
    return MPI_Igatherv(&comm.rank, 1, type, received.data(), counts.data(), offsets.data(),
                        MPI_INT, 0, comm.handle, &request);
  };
  if (comm.rank == 1) {
    MPI_Datatype uncommitted = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(1, MPI_INT, &uncommitted);
    REQUIRE(gather(uncommitted) != MPI_SUCCESS);
    MPI_Type_free(&uncommitted);
  }
  gather(MPI_INT);
  wait_for(request);
  Sum sum(comm.handle, 1);
  REQUIRE(traffic_of([&] { wait_for(sum.start()); }).accelerated_calls == 1);
  REQUIRE(sum.is_right());
}

// The last of this job, since no call succeeds after one has failed.
TEST_CASE("A failure reaches the request", "[requests]") {
  use_rule({});
  const Communicator comm = everyone();
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  std::vector<int> values(5000);
  Sum sum(comm.handle, 1);
  MPI_Request persistent = sum.init();
  MPI_Request request = MPI_REQUEST_NULL;
  // Each rank expects less than the other sends.
  MPI_Ialltoallv(values.data(), std::array{100 * comm.rank, 100 - 100 * comm.rank}.data(),
                 std::array{0, 0}.data(), MPI_INT, &values[1000],
                 std::array{50 * comm.rank, 50 - 50 * comm.rank}.data(), std::array{0, 0}.data(),
                 MPI_INT, comm.handle, &request);
  int error = wait_for(request);
  MPI_Error_class(error, &error);
  REQUIRE(error == MPI_ERR_TRUNCATE);
  MPI_Start(&persistent);
  REQUIRE(MPI_Wait(&persistent, MPI_STATUS_IGNORE) != MPI_SUCCESS);
  if (persistent != MPI_REQUEST_NULL) MPI_Request_free(&persistent);
}

}  // namespace
}  // namespace venturi::test
