// The worker's thread and memory, the thread level, and whole jobs.
#include <dlfcn.h>
#include <malloc.h>

#include <deque>
#include <filesystem>
#include <fstream>
#include <set>
#include <thread>

#include "test/catch.h"
#include "test/nonblocking/sum.h"
#include "test/shim/fixture/job.h"
#include "test/shim/fixture/world.h"

// The back end asks this program first, which can so play an MPI without threads.
extern "C" [[gnu::visibility("default")]] int PMPI_Query_thread(int* level) {
  const int error = reinterpret_cast<int (*)(int*)>(dlsym(RTLD_NEXT, "PMPI_Query_thread"))(level);
  if (std::getenv("TEST_LOW_LEVEL") != nullptr) *level = MPI_THREAD_SERIALIZED;
  return error;
}

namespace venturi::test {
namespace {

std::set<std::filesystem::path> running_threads() {
  return {std::filesystem::directory_iterator("/proc/self/task"), {}};
}

/// Changes whenever the thread has run.
std::string switches_of(const std::filesystem::path& thread) {
  std::ifstream status(thread / "status");
  std::string found;
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("State") || line.find("ctxt_switches") != std::string::npos) found += line;
  }
  return found;
}

/// As the MPI library has it, past any wrapper.
int true_thread_level() {
  Dl_info mpi{};
  dladdr(dlsym(RTLD_DEFAULT, "PMPI_Comm_rank"), &mpi);
  void* const query = dlsym(dlopen(mpi.dli_fname, RTLD_LAZY | RTLD_NOLOAD), "PMPI_Query_thread");
  int level = -1;
  reinterpret_cast<int (*)(int*)>(query)(&level);
  return level;
}

TEST_CASE("The thread starts with the first call that needs it, and then sleeps", "[process]") {
  use_rule({.more = "min_bytes = 4096\n"});
  int level = -1;
  MPI_Query_thread(&level);
  REQUIRE(level == MPI_THREAD_SINGLE);
  REQUIRE(true_thread_level() == MPI_THREAD_MULTIPLE);

  const auto before = running_threads();
  Sum small(MPI_COMM_WORLD, 1, 10);
  wait_for(small.start());
  REQUIRE(running_threads() == before);
  Sum large(MPI_COMM_WORLD, 2);
  wait_for(large.start());
  auto added = running_threads();
  std::erase_if(added, [&](const auto& thread) { return before.contains(thread); });
  REQUIRE(added.size() == 1);
  // One that polled would never get out of this loop.
  for (std::string seen;
       seen != switches_of(*added.begin()) || seen.find("sleeping") == std::string::npos;) {
    seen = switches_of(*added.begin());
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

TEST_CASE("Calls in flight on many communicators share one scratch", "[process]") {
  use_rule({});
  std::deque<Communicator> comms;
  std::deque<Sum> sums;
  for (int i = 0; i < 40; ++i) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    sums.emplace_back(comms.emplace_back(comm).handle, i, 2000);
  }
  if (world_rank() == 1) std::reverse(sums.begin(), sums.end());
  const auto allocated = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const std::size_t threads_before = running_threads().size();
  const std::size_t before = allocated();
  const Traffic traffic = traffic_of([&] {
    std::vector<MPI_Request> requests(sums.size());
    std::ranges::transform(sums, requests.begin(), &Sum::start);
    wait_for(requests);
  });
  REQUIRE(traffic.accelerated_calls == sums.size());
  REQUIRE(std::ranges::all_of(sums, &Sum::is_right));
  REQUIRE(allocated() < before + (4 << 20));
  REQUIRE(running_threads().size() == threads_before);
}

// The last of this job.
TEST_CASE("Calls from a callback in MPI_Finalize still run", "[process]") {
  use_rule({});
  const auto at_end = [](MPI_Comm, int, void* worked, void*) -> int {
    Sum sum(MPI_COMM_WORLD, 1);
    const Traffic traffic = traffic_of([&] { wait_for(sum.start()); });
    *static_cast<bool*>(worked) = traffic.accelerated_calls == 1 && sum.is_right();
    return MPI_SUCCESS;
  };
  bool worked = false;
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_end, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, &worked);
  MPI_Finalize();
  REQUIRE(worked);
}

TEST_CASE("One nonblocking sum, and a persistent one that is started twice", "[workload]") {
  const int rank = world_rank();
  Sum sum(MPI_COMM_WORLD, 1, 200000);
  const Traffic traffic = traffic_of([&] {
    wait_for(sum.start());
    REQUIRE(sum.is_right());
    MPI_Request request = sum.init();
    for (int round = 0; round < 2; ++round) {
      sum.refill();
      MPI_Start(&request);
      wait_for(request);
      REQUIRE(sum.is_right());
    }
    MPI_Request_free(&request);
  });
  if (rank != 0) return;
  const int level = true_thread_level();
  const char* name = level == MPI_THREAD_SINGLE ? "single" : "other";
  if (level == MPI_THREAD_MULTIPLE) name = "multiple";
  std::printf("level %s, accelerated %d\n", name, int(traffic.accelerated_calls));
}

void run_pair(Job& job, Variables variables, const std::string& expected,
              const Variables& second_rank = {}) {
  variables.insert(variables.end(), {"VENTURI_MIN_NODES=1", "VENTURI_MIN_BYTES=0",
                                     "VENTURI_REPORT=" + job.path("report.json")});
  Variables second = variables;
  second.insert(second.end(), second_rank.begin(), second_rank.end());
  job.start({variables, second});
  const bool succeeded = job.succeeded();
  CAPTURE(job.read("stderr"), job.output());
  REQUIRE(succeeded);
  REQUIRE(job.output().find(expected) != std::string::npos);
}

TEST_CASE("Without the key the level and the calls are the program's own", "[jobs]") {
  Job job;
  run_pair(job, {}, "level single, accelerated 0");
}

TEST_CASE("With the key the report has the calls", "[jobs]") {
  Job job;
  run_pair(job, {"VENTURI_NONBLOCKING=true", "VENTURI_LOG=trace"}, "level multiple, accelerated 3");
  REQUIRE(job.count("iallreduce 1600000 bytes") == 6);
  REQUIRE(job.read("report.json").find("nonblocking") != std::string::npos);
}

TEST_CASE("Observe mode counts every start, and needs neither the key nor threads", "[jobs]") {
  Job job;
  run_pair(job, {"VENTURI_MODE=observe", "VENTURI_LOG=trace"}, "level single, accelerated 0");
  REQUIRE(job.count("native (observing)") == 6);
}

TEST_CASE("If one rank lacks the thread level, all stay native and it says so", "[jobs]") {
  Job job;
  run_pair(job, {"VENTURI_NONBLOCKING=true"}, "level multiple, accelerated 0",
           {"TEST_LOW_LEVEL=1"});
  REQUIRE(job.count("did not give rank 1 MPI_THREAD_MULTIPLE") == 1);
}

}  // namespace
}  // namespace venturi::test
