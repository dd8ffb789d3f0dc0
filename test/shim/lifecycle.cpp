// Unusual ways to start and end MPI. Each test needs a job of its own.
#include <filesystem>

#include "test/catch.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

TEST_CASE("Collectives work inside MPI_Finalize", "[finalize]") {
  use_rule({.codec = Codec::lz4});
  static int callbacks = 0;
  const auto at_finalize = [](MPI_Comm, int, void* used, void*) {
    check(*static_cast<const Communicator*>(used), {.route = Route::either});
    check(everyone(), {.collective = Collective::allreduce, .route = Route::either});
    std::vector<int> ones(5000, 1);
    MPI_Allreduce(MPI_IN_PLACE, ones.data(), int(ones.size()), MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    callbacks += int(ones == std::vector(ones.size(), world_size()));
    return MPI_SUCCESS;
  };
  Communicator comm = everyone();
  const auto add_callback = [&] {
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, &comm);
  };
  // They run in reverse order: one before and one after whatever the first call adds.
  add_callback();
  check(comm, {});
  add_callback();
  MPI_Finalize();
  comm.handle = MPI_COMM_NULL;
  REQUIRE(callbacks == 2);
}

/// The library starts at the first collective, with a policy from the job's variables.
void check_without_init(const Communicator& comm) {
  std::vector<int> values(1 << 20, comm.rank + 1);
  MPI_Bcast(values.data(), int(values.size()), MPI_INT, 1, comm.handle);
  REQUIRE(values == std::vector(values.size(), 2));
  const Traffic traffic = traffic_of([&] {
    MPI_Allreduce(MPI_IN_PLACE, values.data(), int(values.size()), MPI_INT, MPI_SUM, comm.handle);
  });
  REQUIRE(traffic.accelerated_calls == 1);
  REQUIRE(values == std::vector(values.size(), 2 * comm.size));
}

TEST_CASE("A program may bypass MPI_Init, MPI_Comm_free and MPI_Finalize", "[bypass]") {
  PMPI_Init(nullptr, nullptr);
  // More than the library keeps private communicators for.
  for (int i = 0; i < 40; ++i) {
    Communicator comm = everyone();
    check_without_init(comm);
    PMPI_Comm_free(&comm.handle);
  }
  PMPI_Finalize();
}

#if MPI_VERSION >= 4
TEST_CASE("A program may use a session and never call MPI_Init", "[sessions]") {
  MPI_Session session = MPI_SESSION_NULL;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Group_free(&group);
  check_without_init(Communicator(comm));
  REQUIRE(MPI_Session_finalize(&session) == MPI_SUCCESS);
}
#endif

/// Both sides of a spawn run this. The children do not have the library.
void talk_across_jobs(MPI_Comm inter, bool parent) {
  MPI_Comm merged = MPI_COMM_NULL;
  MPI_Intercomm_merge(inter, int(!parent), &merged);
  std::vector<int> values(50000, parent ? 1 : 10);
  std::vector<int> others(2 * values.size());
  MPI_Allgather(values.data(), int(values.size()), MPI_INT, others.data(), int(values.size()),
                MPI_INT, inter);
  REQUIRE(others == std::vector(others.size(), parent ? 10 : 1));
  MPI_Allreduce(MPI_IN_PLACE, values.data(), int(values.size()), MPI_INT, MPI_SUM, merged);
  REQUIRE(values == std::vector(values.size(), 22));
  MPI_Comm_free(&merged);
  MPI_Comm_disconnect(&inter);
}

TEST_CASE("Communicators with spawned processes go native", "[spawn]") {
  use_rule({.codec = Codec::lz4});
  std::string program = std::filesystem::read_symlink("/proc/self/exe");
  std::string tag = "[spawned]";
  std::array<char*, 2> arguments{tag.data(), nullptr};
  MPI_Comm children = MPI_COMM_NULL;
  MPI_Comm_spawn(program.c_str(), arguments.data(), 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
                 MPI_ERRCODES_IGNORE);
  REQUIRE(traffic_of([&] { talk_across_jobs(children, true); }).accelerated_calls == 0);
  check(everyone(), {});
}

TEST_CASE("The spawned side", "[spawned]") {
  REQUIRE(world_size() == 2);
  MPI_Comm parents = MPI_COMM_NULL;
  MPI_Comm_get_parent(&parents);
  talk_across_jobs(parents, false);
}

}  // namespace
}  // namespace venturi::test
