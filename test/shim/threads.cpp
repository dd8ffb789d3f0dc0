// Threads of the program, and threads of the library.
#include <filesystem>
#include <list>
#include <thread>

#include "test/catch.h"
#include "test/shim/fixture/stand_in.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

/// Catch2 is not thread-safe, so this only says whether all results were right.
bool exchange(const Communicator& comm, int thread) {
  bool right = true;
  const Datatype sparse = strided(5, MPI_INT);
  for (int call = 0; call < 12; ++call) {
    const std::size_t count = 10000 + std::size_t(thread) * 1000;
    std::vector<int> sums(count, thread + call + 1);
    MPI_Allreduce(MPI_IN_PLACE, sums.data(), int(count), MPI_INT, MPI_SUM, comm.handle);
    right = right && sums == std::vector(count, (thread + call + 1) * comm.size);

    const int root = (call + thread) % comm.size;
    std::vector<int> marks(count * 2, comm.rank == root ? thread : -1);
    MPI_Bcast(marks.data(), int(count / 10), sparse.get(), root, comm.handle);
    right = right && marks[count / 10 * 18 - 1] == thread;
  }
  return right;
}

constexpr int thread_count = 3;

Traffic exchange_on_threads() {
  std::list<Communicator> comms;
  for (int thread = 0; thread < thread_count; ++thread) {
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    comms.emplace_back(copy);
  }
  // The ranks start their threads in different orders, so a lock held across a call deadlocks.
  std::array<bool, thread_count> right{};
  const Traffic traffic = traffic_of([&] {
    std::vector<std::jthread> threads;
    for (int started = 0; started < thread_count; ++started) {
      const int thread = (started + world_rank()) % thread_count;
      threads.emplace_back([&, thread] {
        right.at(std::size_t(thread)) = exchange(*std::next(comms.begin(), thread), thread);
      });
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  });
  REQUIRE(right == std::array{true, true, true});
  return traffic;
}

TEST_CASE("Threads run collectives on separate communicators", "[threads]") {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  REQUIRE(provided == MPI_THREAD_MULTIPLE);
  use_rule({.codec = Codec::lz4});
  const Pretend machine({.nodes = {0, 0, 1}});
  REQUIRE(exchange_on_threads().accelerated_calls == std::uint64_t{thread_count} * 24);

  // The threads pass verdicts on to each other, at other moments on each rank.
  use_rule({.chunk_bytes = 0});
  REQUIRE(exchange_on_threads().trials > 0);
  exchange_on_threads();
}

std::ptrdiff_t running_threads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST_CASE("Codec threads change no bit of a result", "[pair]") {
  const auto results = [](TestRule rule, int threads) {
    rule.more = "threads = " + std::to_string(threads);
    use_rule(rule);
    const Communicator comm = everyone();
    std::vector<std::uint64_t> prints;
    for (const Collective collective : collectives) {
      const Trial trial{.collective = collective, .values = 30000, .bound = rule.bound};
      prints.push_back(fingerprint(check(comm, trial).values));
    }
    return std::pair{prints, running_threads()};
  };
  use_rule({});
  // This starts the thread that reports a stuck set-up.
  set_up(everyone());
  const std::ptrdiff_t at_rest = running_threads();
  for (const TestRule& rule :
       {TestRule{.codec = Codec::quant, .bound = coarse},
        TestRule{.codec = Codec::zfp, .bound = coarse}, TestRule{.codec = Codec::lz4}}) {
    const auto [alone, threads_alone] = results(rule, 1);
    const auto [helped, threads_helped] = results(rule, 3);
    REQUIRE(alone == helped);
    if (rule.codec == Codec::quant) REQUIRE(threads_alone == at_rest);
    REQUIRE(threads_helped > at_rest);
  }
}

}  // namespace
}  // namespace venturi::test
