// What a program may do with a call's request and handles.
#include <unistd.h>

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
  std::array<int, 2> received{};
  MPI_Request request = MPI_REQUEST_NULL;
  const auto gather = [&](MPI_Datatype type) {
    return MPI_Ineighbor_allgather(&comm.rank, 1, type, received.data(), 1, MPI_INT, comm.handle,
                                   &request);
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

TEST_CASE("Waitall and its kin advance MPI-IO beside a call", "[requests]") {
  use_rule({});
  const Communicator comm = everyone();
  std::array<char, 64> path{};
  std::snprintf(path.data(), path.size(), "/tmp/venturi-test-%d.data", int(getpid()));
  PMPI_Bcast(path.data(), path.size(), MPI_CHAR, 0, comm.handle);
  MPI_File file = MPI_FILE_NULL;
  REQUIRE(MPI_File_open(comm.handle, path.data(),
                        MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                        &file) == MPI_SUCCESS);
  // With the ranks' blocks interleaved, neither can end its write without the other.
  constexpr int block = 64;
  constexpr int blocks = 256;
  const Datatype interleaved(MPI_Type_vector, blocks, block, block * comm.size, MPI_INT);
  MPI_File_set_view(file, MPI_Offset(sizeof(int)) * block * comm.rank, MPI_INT, interleaved.get(),
                    "native", MPI_INFO_NULL);
  const std::vector<int> state(std::size_t{block} * blocks);
  const std::vector<Completer> forms = completers();
  for (const std::size_t form : forms_with_arrays) {
    const Completer& complete = forms.at(form);
    Sum sum(comm.handle, 1);
    std::array<MPI_Request, 2> requests{};
    const Traffic traffic = traffic_of([&] {
      MPI_File_iwrite_all(file, state.data(), block * blocks, MPI_INT, &requests[1]);
      if (comm.rank == 1) MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
      requests[0] = sum.start();
      complete_all(complete, std::span(requests).first(comm.rank == 1 ? 1 : 2));
    });
    REQUIRE((traffic.accelerated_calls == 1 && sum.is_right()));
  }
  MPI_File_close(&file);
}

int class_of(int error) {
  MPI_Error_class(error, &error);
  return error;
}

void require_sums_work(MPI_Comm comm) {
  Sum sum(comm, 1);
  REQUIRE(traffic_of([&] { REQUIRE(wait_for(sum.start()) == MPI_SUCCESS); }).accelerated_calls ==
          1);
  REQUIRE(sum.is_right());
}

/// Its errors return, also in an MPI that raises those of a collective on MPI_COMM_WORLD.
MPI_Comm forgiving_duplicate() {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  return comm;
}

TEST_CASE("A call whose ranks differ in size fails at its receiver, and spoils nothing",
          "[requests]") {
  use_rule({});
  const Communicator comm(forgiving_duplicate());
  constexpr int count = 5000;
  const std::vector<int> sent(count + 8);
  std::vector<int> received(2 * std::size_t{count});
  Sum sum(comm.handle, 1);
  std::array requests{MPI_REQUEST_NULL, sum.start()};
  MPI_Igather(sent.data(), count + 8 * comm.rank, MPI_INT, received.data(), count, MPI_INT, 0,
              comm.handle, requests.data());
  std::array<MPI_Status, 2> statuses{};
  const int result = MPI_Waitall(2, requests.data(), statuses.data());
  REQUIRE(class_of(result) == (comm.rank == 0 ? MPI_ERR_IN_STATUS : MPI_SUCCESS));
  if (comm.rank == 0) {
    REQUIRE(class_of(statuses[0].MPI_ERROR) == MPI_ERR_TRUNCATE);
    REQUIRE(statuses[1].MPI_ERROR == MPI_SUCCESS);
  }
  REQUIRE(sum.is_right());
  require_sums_work(comm.handle);
}

TEST_CASE("A call that breaks off on one rank spoils no other communicator", "[requests]") {
  use_rule({});
  const Communicator other(forgiving_duplicate());
  {
    const Communicator spoilt(forgiving_duplicate());
    // So many chunks that the sender must wait for the root, which has given up after the first.
    constexpr int large = 400000;
    const std::vector<int> sent(large);
    std::vector<int> received(large);
    const std::array counts{0, 100};
    const std::array offsets{0, 0};
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Igatherv(sent.data(), large * spoilt.rank, MPI_INT, received.data(), counts.data(),
                 offsets.data(), MPI_INT, 0, spoilt.handle, &request);
    const int result = wait_for(request);
    if (spoilt.rank == 0) REQUIRE(class_of(result) == MPI_ERR_TRUNCATE);
    require_sums_work(other.handle);
    // Its own later calls fail, and do not hang.
    Sum sum(spoilt.handle, 1);
    REQUIRE(wait_for(sum.start()) != MPI_SUCCESS);
  }
  require_sums_work(MPI_COMM_WORLD);
  const Communicator later(forgiving_duplicate());
  require_sums_work(later.handle);
}

}  // namespace
}  // namespace venturi::test
