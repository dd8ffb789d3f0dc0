// The worker's thread and memory, the thread level, and whole jobs.
#include <dlfcn.h>
#include <malloc.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <deque>
#include <filesystem>
#include <fstream>
#include <set>
#include <thread>

#include "test/catch.h"
#include "test/nonblocking/completers.h"
#include "test/nonblocking/sum.h"
#include "test/shim/fixture/job.h"
#include "test/shim/fixture/world.h"

// The back end asks this program first, which can so play an MPI without threads.
extern "C" [[gnu::visibility("default")]] int PMPI_Query_thread(int* level) {
  const int error = reinterpret_cast<int (*)(int*)>(dlsym(RTLD_NEXT, "PMPI_Query_thread"))(level);
  if (std::getenv("TEST_LOW_LEVEL") != nullptr) *level = MPI_THREAD_SERIALIZED;
  return error;
}

namespace {
thread_local int yields_by_library = 0;
}

extern "C" [[gnu::visibility("default")]] int sched_yield() noexcept {
  static thread_local const void* known_caller = nullptr;
  static thread_local bool is_library = false;
  if (const void* const caller = __builtin_return_address(0); caller != known_caller) {
    Dl_info object{};
    known_caller = caller;
    is_library = dladdr(caller, &object) != 0 &&
                 std::string_view(object.dli_fname).find("/libventuri") != std::string_view::npos;
  }
  yields_by_library += is_library ? 1 : 0;
  return static_cast<int>(syscall(SYS_sched_yield));
}

namespace venturi::test {
namespace {

std::set<std::filesystem::path> running_threads() {
  return {std::filesystem::directory_iterator("/proc/self/task"), {}};
}

std::string name_of(const std::filesystem::path& thread) {
  std::string name;
  std::ifstream(thread / "comm") >> name;
  return name;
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

TEST_CASE("The program sees its own thread level, and an idle worker sleeps", "[process]") {
  use_rule({});
  int level = -1;
  MPI_Query_thread(&level);
  REQUIRE(level == MPI_THREAD_SINGLE);
  REQUIRE(true_thread_level() == MPI_THREAD_MULTIPLE);

  Sum sum(MPI_COMM_WORLD, 1);
  wait_for(sum.start());
  auto workers = running_threads();
  std::erase_if(workers, [](const auto& thread) { return name_of(thread) != "venturi-worker"; });
  REQUIRE(workers.size() == 1);
  // One that polled would never get out of this loop.
  for (std::string seen;
       seen != switches_of(*workers.begin()) || seen.find("sleeping") == std::string::npos;) {
    seen = switches_of(*workers.begin());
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

TEST_CASE("Every Test form lets the worker have the core while a call is unfinished", "[process]") {
  use_rule({});
  const std::vector<Completer> all = completers();
  for (const Completer& test : std::span(all).subspan(wait_forms)) {
    Sum sum(MPI_COMM_WORLD, 1);
    if (world_rank() == 1) wait_for_all();
    MPI_Request request = sum.start();
    if (world_rank() == 0) {
      yields_by_library = 0;
      REQUIRE(test(&request, 1, 0) == 0);
      REQUIRE(yields_by_library > 0);
      wait_for_all();
    }
    complete_all(test, {&request, 1});
    REQUIRE(sum.is_right());
  }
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

TEST_CASE("In a job whose communicators can be revoked, the calls stay native", "[jobs]") {
  Job job;
  run_pair(job, {"VENTURI_NONBLOCKING=true", "TEST_FAULT_TOLERANT=1"},
           "level multiple, accelerated 0");
  REQUIRE(job.count("stay native, since the job's communicators can be revoked") == 1);
}

TEST_CASE("If one rank lacks the thread level, all stay native and it says so", "[jobs]") {
  Job job;
  run_pair(job, {"VENTURI_NONBLOCKING=true"}, "level multiple, accelerated 0",
           {"TEST_LOW_LEVEL=1"});
  REQUIRE(job.count("did not give rank 1 MPI_THREAD_MULTIPLE") == 1);
}

}  // namespace
}  // namespace venturi::test
