// Unusual ways to start and end MPI. Each test needs a job of its own.
#include <filesystem>
#include <list>

#include "test/catch.h"
#include "test/shim/fixture/job.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

bool sums_right(MPI_Comm comm, std::intptr_t calls) {
  int ranks = 0;
  MPI_Comm_size(comm, &ranks);
  bool right = true;
  for (std::intptr_t call = 0; call < calls; ++call) {
    std::vector<int> ones(5000, 1);
    MPI_Allreduce(MPI_IN_PLACE, ones.data(), int(ones.size()), MPI_INT, MPI_SUM, comm);
    right = right && ones == std::vector(ones.size(), ranks);
  }
  return right;
}

int wrong_sums = 0;

void sum_when_freed(MPI_Comm comm, std::intptr_t calls) {
  const auto on_delete = [](MPI_Comm dying, int, void* count, void*) -> int {
    wrong_sums += int(!sums_right(dying, reinterpret_cast<std::intptr_t>(count)));
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr);
  MPI_Comm_set_attr(comm, key, reinterpret_cast<void*>(calls));
}

TEST_CASE("Collectives work inside MPI_Finalize", "[finalize]") {
  use_rule({.codec = Codec::lz4});
  static int callbacks = 0;
  const auto at_finalize = [](MPI_Comm, int, void* used, void*) -> int {
    check(*static_cast<const Communicator*>(used), {.route = Route::either});
    check(everyone(), {.collective = Collective::allreduce, .route = Route::either});
    callbacks += int(sums_right(MPI_COMM_WORLD, 1));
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
  for (MPI_Comm predefined : {MPI_COMM_WORLD, MPI_COMM_SELF}) {
    sum_when_freed(predefined, 1);
    REQUIRE(sums_right(predefined, 1));
    sum_when_freed(predefined, 1);
  }
  MPI_Finalize();
  comm.handle = MPI_COMM_NULL;
  REQUIRE(callbacks == 2);
  REQUIRE(wrong_sums == 0);
}

TEST_CASE("Collectives inside MPI_Comm_free leave nothing to the handle's next use", "[state]") {
  use_rule({.codec = Codec::lz4});
  const bool used_before = GENERATE(false, true);
  // Attributes pile up, so that MPI's pool of them is full at some point.
  std::list<Communicator> alive;
  for (int round = 0; round < 40; ++round) {
    Communicator comm = everyone();
    sum_when_freed(comm.handle, 2);
    if (used_before) REQUIRE(sums_right(comm.handle, 2));
    sum_when_freed(comm.handle, 2);
    MPI_Comm_free(&comm.handle);
    check(partition(2), {.collective = Collective::allreduce});
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    check(alive.emplace_back(copy), {});
  }
  REQUIRE(wrong_sums == 0);
}

/// Two large calls, under the policy of the job's variables.
std::uint64_t accelerated_calls_on(const Communicator& comm) {
  std::vector<int> values(1 << 20, comm.rank + 1);
  MPI_Bcast(values.data(), int(values.size()), MPI_INT, 1, comm.handle);
  REQUIRE(values == std::vector(values.size(), 2));
  const Traffic traffic = traffic_of([&] {
    MPI_Allreduce(MPI_IN_PLACE, values.data(), int(values.size()), MPI_INT, MPI_SUM, comm.handle);
  });
  REQUIRE(values == std::vector(values.size(), 2 * comm.size));
  return traffic.accelerated_calls;
}

TEST_CASE("A profiler may call PMPI_Init, PMPI_Comm_free and PMPI_Finalize", "[bypass]") {
  PMPI_Init(nullptr, nullptr);
  for (int i = 0; i < 4; ++i) {
    Communicator comm = everyone();
    REQUIRE(accelerated_calls_on(comm) == 1);
    PMPI_Comm_free(&comm.handle);
  }
  PMPI_Finalize();
}

#if MPI_VERSION >= 4
TEST_CASE("Two sessions in turn, and no MPI_Init", "[sessions-workload]") {
  // MPICH 4.0 itself cannot start again after its last session.
  for (int turn = 0; turn < (is_mpich ? 1 : 2); ++turn) {
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    REQUIRE(accelerated_calls_on(Communicator(comm)) == 0);
    REQUIRE(MPI_Session_finalize(&session) == MPI_SUCCESS);
  }
}

TEST_CASE("A program with only sessions runs natively, and one rank says so", "[jobs]") {
  Job job;
  const Variables variables{"VENTURI_MIN_NODES=1"};
  job.start({variables, variables, variables}, "[sessions-workload]");
  const bool succeeded = job.succeeded();
  CAPTURE(job.read("stderr"), job.output());
  REQUIRE(succeeded);
  REQUIRE(job.messages().size() == 1);
  REQUIRE(job.count("Sessions") == 1);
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
