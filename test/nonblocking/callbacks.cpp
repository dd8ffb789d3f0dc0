// The program's own code that MPI calls, and the thread on which that runs. Functions that would
// keep this program's calls native if it imported them are called by their PMPI names.
#include <thread>

#include "test/catch.h"
#include "test/nonblocking/completers.h"
#include "test/nonblocking/sum.h"
#include "test/shim/fixture/world.h"

namespace venturi::test {
namespace {

/// Counts the calls of a callback.
struct Calls {
  void note() { ++(std::this_thread::get_id() == thread ? here : elsewhere); }

  std::thread::id thread = std::this_thread::get_id();
  std::atomic<int> here = 0;
  std::atomic<int> elsewhere = 0;
};

Calls op_calls;
Calls handler_calls;

void count_error(MPI_Comm* /*comm*/, int* /*error*/, ...) { handler_calls.note(); }

MPI_Op make_counting_sum() {
  MPI_Op op = MPI_OP_NULL;
  MPI_Op_create(
      [](void* from, void* into, int*, MPI_Datatype*) {
        op_calls.note();
        *static_cast<int*>(into) += *static_cast<int*>(from);
      },
      1, &op);
  return op;
}

/// Stays outside MPI, so that only the worker can advance anything.
void compute() { std::this_thread::sleep_for(std::chrono::milliseconds(10)); }

TEST_CASE("A user's op runs on the user's thread", "[callbacks]") {
  use_rule({});
  const Communicator comm = everyone();
  MPI_Op op = make_counting_sum();
  const int one = 1;
  int result = 0;
  MPI_Request persistent = MPI_REQUEST_NULL;
  allreduce_init(&one, &result, 1, MPI_INT, op, comm.handle, MPI_INFO_NULL, &persistent);
  // Each gives the result that it expects.
  const std::array<std::function<int(MPI_Request*)>, 3> reductions{
      [&](MPI_Request* request) {
        MPI_Iallreduce(&one, &result, 1, MPI_INT, op, comm.handle, request);
        return comm.size;
      },
      [&](MPI_Request* request) {
        MPI_Iscan(&one, &result, 1, MPI_INT, op, comm.handle, request);
        return comm.rank + 1;
      },
      [&](MPI_Request* request) {
        *request = persistent;
        MPI_Start(request);
        return comm.size;
      }};
  for (const auto& start_reduction : reductions) {
    for (const bool sum_ends_first : {false, true}) {
      Sum sum(comm.handle, 1);
      std::vector<MPI_Request> requests(2);
      result = 0;
      const Traffic traffic = traffic_of([&] {
        if (comm.rank == 0) compute();
        const int expected = start_reduction(&requests[1]);
        requests[0] = sum.start();
        compute();
        compute();
        if (sum_ends_first) MPI_Wait(requests.data(), MPI_STATUS_IGNORE);
        wait_for(requests);
        REQUIRE(result == expected);
      });
      REQUIRE((traffic.accelerated_calls == 1 && sum.is_right()));
    }
  }
  REQUIRE(op_calls.elsewhere == 0);
  REQUIRE(comm.sum(op_calls.here) > 0);

  // With those complete, a call again runs while the program is outside MPI.
  Sum sum(comm.handle, 2);
  const std::uint64_t before = find_control()->traffic().accelerated_calls;
  MPI_Request request = sum.start();
  while (find_control()->traffic().accelerated_calls == before) compute();
  wait_for(request);
  REQUIRE(sum.is_right());
  MPI_Request_free(&persistent);
  MPI_Op_free(&op);
}

TEST_CASE("A communicator's delete callback runs on the user's thread", "[callbacks]") {
  use_rule({});
  Calls calls;
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(
      MPI_COMM_NULL_COPY_FN,
      [](MPI_Comm, int, void* value, void*) -> int {
        static_cast<Calls*>(value)->note();
        return MPI_SUCCESS;
      },
      &key, nullptr);
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_attr(comm, key, &calls);
  MPI_Comm_free_keyval(&key);
  Sum sum(comm, 1);
  const Traffic traffic = traffic_of([&] {
    if (world_rank() == 1) wait_for_all();
    MPI_Request request = sum.start();
    MPI_Comm_free(&comm);
    if (world_rank() == 0) wait_for_all();
    wait_for(request);
  });
  REQUIRE((traffic.accelerated_calls == 1 && sum.is_right()));
  REQUIRE((calls.here == 1 && calls.elsewhere == 0));
}

TEST_CASE("Each Wait and Test form calls the error handler once, on the user's thread",
          "[callbacks]") {
  use_rule({});
  Calls& calls = handler_calls;
  const Communicator comm = everyone();
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  PMPI_Comm_create_errhandler(count_error, &handler);
  MPI_Comm_set_errhandler(comm.handle, handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  for (const Completer& complete : completers()) {
    Sum unequal(comm.handle, 1, 5000 + comm.rank);
    for (const bool persistent : {false, true}) {
      calls.here = 0;
      MPI_Request request = persistent ? unequal.init() : unequal.start();
      if (persistent) MPI_Start(&request);
      complete_all(complete, {&request, 1});
      REQUIRE((calls.here == 1 && calls.elsewhere == 0));
      if (persistent) MPI_Request_free(&request);
    }
  }
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  MPI_Errhandler_free(&handler);
}

/// Rank 1 starts its call only when that of rank 0 has returned.
int sum_at_end(MPI_Comm /*self*/, int /*key*/, void* labels, void* label) {
  Sum sum(MPI_COMM_WORLD, *static_cast<int*>(label));
  const int rank = world_rank();
  const Traffic traffic = traffic_of([&] {
    if (rank == 1) MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Request request = sum.start();
    if (rank == 0) MPI_Send(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    wait_for(request);
  });
  if (traffic.accelerated_calls == 1 && sum.is_right()) {
    static_cast<std::vector<int>*>(labels)->push_back(*static_cast<int*>(label));
  }
  return MPI_SUCCESS;
}

// The last of this job.
TEST_CASE("Callbacks in MPI_Finalize run newest first, and their calls do not wait",
          "[callbacks]") {
  use_rule({});
  std::array labels{1, 2, 3};
  std::vector<int> worked;
  for (int& label : labels) {
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, sum_at_end, &key, &label);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, &worked);
    if (label == 3) MPI_Comm_delete_attr(MPI_COMM_SELF, key);
    MPI_Comm_free_keyval(&key);
  }
  MPI_Finalize();
  REQUIRE(worked == std::vector{3, 2, 1});
}

}  // namespace
}  // namespace venturi::test
