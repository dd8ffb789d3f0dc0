// Errors reach the program as they do natively: by class, through its own handler.
#include <numeric>

#include "test/catch.h"
#include "test/shim/fixture/stand_in.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

struct Raised {
  int calls = 0;
  int error_class = MPI_SUCCESS;
  MPI_Comm comm = MPI_COMM_NULL;
};

Raised raised;

void note_error(MPI_Comm* comm, int* error, ...) {
  ++raised.calls;
  raised.comm = *comm;
  MPI_Error_class(*error, &raised.error_class);
}

void throw_error(MPI_Comm* /*comm*/, int* /*error*/, ...) { throw std::domain_error("mine"); }

void note_errors_on(MPI_Comm comm) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(note_error, &handler);
  MPI_Comm_set_errhandler(comm, handler);
  MPI_Errhandler_free(&handler);
}

Raised error_of(const Arguments& call, Entry entry) {
  raised = {};
  int returned = MPI_SUCCESS;
  MPI_Error_class(invoke(call, entry), &returned);
  // Newer MPICHs return success once the program's handler has run.
  if (MPI_VERSION < 5 || returned != MPI_SUCCESS) REQUIRE(returned == raised.error_class);
  return raised;
}

/// A valid call with room for 2000 doubles from each rank.
struct ValidCall {
  ValidCall(const Communicator& comm, Collective collective)
      : send(std::size_t(count * comm.size), 1), receive(send) {
    Side side{send.data(), count, MPI_DOUBLE, std::vector(std::size_t(comm.size), count)};
    for (int rank = 0; rank < comm.size; ++rank) side.offsets.push_back(rank * count);
    arguments = {collective, side, side, MPI_SUM, 0, comm.handle};
    arguments.receive.buffer = receive.data();
  }

  static constexpr int count = 2000;
  std::vector<double> send;
  std::vector<double> receive;
  Arguments arguments;
};

TEST_CASE("Invalid arguments give native MPI's error", "[state]") {
  use_rule({.codec = Codec::lz4});
  const Communicator comm = everyone();
  // Where MPI reports errors that belong to no valid communicator.
  const std::array fallbacks{MPI_COMM_WORLD, MPI_COMM_SELF};
  for (MPI_Comm fallback : fallbacks) note_errors_on(fallback);
  note_errors_on(comm.handle);
  MPI_Datatype uncommitted = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(1, MPI_DOUBLE, &uncommitted);
  MPI_Op for_any_type = MPI_OP_NULL;
  MPI_Op_create([](void*, void*, int*, MPI_Datatype*) {}, 1, &for_any_type);

  for (const Collective collective : collectives) {
    const auto expect_error = [&](const char* mistake, const auto& make) {
      CAPTURE(name(collective), mistake);
      ValidCall call(comm, collective);
      make(call.arguments);
      const Raised native = error_of(call.arguments, Entry::native);
      REQUIRE(native.calls == 1);
      for (const Entry entry : {Entry::plain, Entry::large}) {
        const Raised ours = error_of(call.arguments, entry);
        REQUIRE(ours.calls == 1);
        REQUIRE(ours.error_class == native.error_class);
        REQUIRE(ours.comm == native.comm);
      }
    };

    // MPICH 5.0 crashes on this in a reduction.
    if (!is_mpich || MPI_VERSION < 5 || !is_reduction(collective)) {
      expect_error("null type",
                   [](Arguments& a) { a.send.type = a.receive.type = MPI_DATATYPE_NULL; });
    }
    // Open MPI's Scatter does not check this.
    if (is_mpich || (collective != Collective::scatter && collective != Collective::scatterv)) {
      expect_error("uncommitted type", [&](Arguments& a) {
        a.send.type = a.receive.type = uncommitted;
        a.op = for_any_type;
      });
    }
    // MPICH 4.0 checks no count of these.
    if (!is_mpich || (!is_routed_by_edge(collective) && !is_reduction(collective))) {
      expect_error("negative count", [](Arguments& a) {
        a.send.count = a.receive.count = -1;
        a.send.counts = a.receive.counts = std::vector(a.send.counts.size(), -1);
      });
    }
    if (is_rooted(collective)) {
      expect_error("root too large", [&](Arguments& a) { a.root = comm.size; });
      expect_error("MPI_ROOT in one group", [](Arguments& a) { a.root = MPI_ROOT; });
    }
    if (is_reduction(collective)) {
      expect_error("null op", [](Arguments& a) { a.op = MPI_OP_NULL; });
      expect_error("op that the type lacks", [](Arguments& a) { a.op = MPI_BAND; });
    }
    // Open MPI crashes on these.
    if (is_mpich) {
      expect_error("null communicator", [](Arguments& a) { a.comm = MPI_COMM_NULL; });
      expect_error("null buffers",
                   [](Arguments& a) { a.send.buffer = a.receive.buffer = nullptr; });
    }
    check(comm, {.collective = collective});
  }
  MPI_Op_free(&for_any_type);
  MPI_Type_free(&uncommitted);
  for (MPI_Comm fallback : fallbacks) MPI_Comm_set_errhandler(fallback, MPI_ERRORS_ARE_FATAL);
}

TEST_CASE("An exception from the program's error handler reaches the program", "[pair]") {
  use_rule({});
  const Pretend machine({.nodes = {0, 1}});
  const Communicator comm = everyone();
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(throw_error, &handler);
  MPI_Comm_set_errhandler(comm.handle, handler);
  MPI_Errhandler_free(&handler);
  // The call is on trial, so the library makes the native call itself.
  ValidCall call(comm, Collective::alltoallv);
  MPI_Datatype uncommitted = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(1, MPI_DOUBLE, &uncommitted);
  call.arguments.send.type = call.arguments.receive.type = uncommitted;
  REQUIRE_THROWS_AS(invoke(call.arguments, Entry::plain), std::domain_error);
  REQUIRE(std::uncaught_exceptions() == 0);
  MPI_Type_free(&uncommitted);
}

// Whether MPI rejects them is a build option, so a rank that went native alone might hang the rest.
TEST_CASE("Aliased buffers work as if in place", "[state]") {
  use_rule({.codec = Codec::lz4});
  const Communicator comm = everyone();
  const Collective collective =
      GENERATE(Collective::allreduce, Collective::alltoall, Collective::reduce_scatter_block);
  ValidCall call(comm, collective);
  std::iota(call.send.begin(), call.send.end(), comm.rank);
  REQUIRE(invoke(call.arguments, Entry::native) == MPI_SUCCESS);
  call.arguments.receive.buffer = call.send.data();
  REQUIRE(invoke(call.arguments, Entry::plain) == MPI_SUCCESS);
  const int results = ValidCall::count * (collective == Collective::alltoall ? comm.size : 1);
  REQUIRE(std::equal(call.send.begin(), call.send.begin() + results, call.receive.begin()));
}

TEST_CASE("A message of the wrong length is an error on the program's communicator", "[state]") {
  use_rule({.codec = GENERATE(Codec::raw, Codec::lz4)});
  const int sent = GENERATE(200, 50);
  CAPTURE(sent);
  const Communicator comm = partition(2);
  check(comm, {});
  note_errors_on(comm.handle);
  ValidCall call(comm, Collective::bcast);
  call.arguments.receive.count = comm.rank == 0 ? sent : 100;
  const Raised error = error_of(call.arguments, Entry::plain);
  REQUIRE(error.calls == comm.rank);
  if (comm.rank == 0) return;
  REQUIRE(error.error_class == MPI_ERR_TRUNCATE);
  REQUIRE(error.comm == comm.handle);
}

TEST_CASE("An error inside a call reaches the handler that is set now", "[state]") {
  use_rule({.codec = Codec::lz4});
  const Communicator comm = everyone();
  const Collective collective =
      GENERATE(Collective::bcast, Collective::allgather, Collective::alltoall);
  check(comm, {.collective = collective});
  note_errors_on(comm.handle);
  const ValidCall call(comm, collective);
  const Pretend fault({.broken_network = true});
  const Raised error = error_of(call.arguments, Entry::plain);
  REQUIRE(error.calls == 1);
  REQUIRE(error.error_class == MPI_ERR_TAG);
  REQUIRE(error.comm == comm.handle);
}

TEST_CASE("Revoking a communicator ends a call that waits on it, and no other", "[state]") {
  use_rule({.codec = Codec::lz4});
  const Communicator comm = everyone();
  const Communicator survivor = everyone();
  const Collective collective =
      GENERATE(Collective::allreduce, Collective::allgather, Collective::alltoallv);
  {
    const Pretend fault_tolerance({.revoked = MPI_COMM_SELF});
    check(comm, {.collective = collective});
  }
  MPI_Comm_set_errhandler(comm.handle, MPI_ERRORS_RETURN);
  // Rank 0 stands for the one that revokes it, and never comes.
  if (comm.rank != 0) {
    constexpr int error_revoked = 77;
    const Pretend fault({.revoked = comm.handle});
    REQUIRE(invoke(ValidCall(comm, collective).arguments, Entry::plain) == error_revoked);
  }
  check(survivor, {.collective = collective});
}

}  // namespace
}  // namespace venturi::test
