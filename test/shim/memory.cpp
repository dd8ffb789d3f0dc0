// The library's memory: fixed in size, and not needed for a right result.
#include <sys/resource.h>
#include <ucontext.h>
#include <cstdlib>
#include <fstream>
#include <list>
#include <thread>

#include "test/catch.h"
#include "test/shim/fixture/stand_in.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// A figure from /proc/self/status, such as "VmSize:".
std::size_t status_bytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != field) continue;
  std::size_t kibibytes = 0;
  status >> kibibytes;
  REQUIRE(kibibytes > 0);
  return kibibytes * 1024;
}

TEST_CASE("All ranks go native when one has no memory for scratch", "[starved]") {
  use_rule({.codec = Codec::lz4});
  const Communicator comm = everyone();
  check(comm, {.entry = Entry::native, .route = Route::native});
  rlimit usual{};
  getrlimit(RLIMIT_AS, &usual);
  if (comm.rank == 1) {
    const rlimit tight{status_bytes("VmSize:") + 2 * mebibyte, usual.rlim_max};
    REQUIRE(setrlimit(RLIMIT_AS, &tight) == 0);
  }
  check(comm, {.route = Route::native});
  check(comm, {.collective = Collective::allreduce, .route = Route::native});
  setrlimit(RLIMIT_AS, &usual);
  check(everyone(), {});
}

/// A call whose largest buffer has `bytes`, within two buffers that already exist.
Arguments call_of_size(const Communicator& comm, Collective collective, std::size_t bytes,
                       Buffer& send, Buffer& receive) {
  const int count = int(bytes / sizeof(float)) / (has_one_vector(collective) ? 1 : comm.size);
  Side side{send.data(), count, MPI_FLOAT, std::vector(std::size_t(comm.size), count)};
  for (int rank = 0; rank < comm.size; ++rank) side.offsets.push_back(rank * count);
  Arguments call{collective, side, side, MPI_MAX, 0, comm.handle};
  call.receive.buffer = receive.data();
  return call;
}

TEST_CASE("A call allocates nothing per chunk", "[pair]") {
  use_rule({.codec = GENERATE(Codec::lz4, Codec::quant), .bound = coarse});
  const Communicator comm = everyone();
  Buffer send = generate(Data::smooth, Real::f32, 2 * mebibyte, 0);
  Buffer receive = send;
  for (const Collective collective : collectives) {
    const auto allocations_for = [&](std::size_t bytes) {
      const Arguments call = call_of_size(comm, collective, bytes, send, receive);
      const std::uint64_t before = allocations();
      const Traffic traffic = traffic_of([&] { invoke(call, Entry::plain); });
      const std::uint64_t count = allocations() - before;
      REQUIRE(traffic.accelerated_calls == 1);
      return count;
    };
    CAPTURE(name(collective));
    const std::uint64_t for_64_chunks = allocations_for(send.size() / 8);
    // Its plan at least, or the counter is not in the allocator's way.
    REQUIRE(for_64_chunks > 0);
    REQUIRE(allocations_for(send.size()) <= for_64_chunks + 8);
  }
}

/// Runs `function` as a user-level thread, and returns how much of its stack was written.
std::size_t stack_used_by(const std::function<void()>& function) {
  static const std::function<void()>* current = nullptr;
  current = &function;
  constexpr std::byte unused{0x5A};
  Buffer stack(mebibyte / 4, unused);
  ucontext_t caller;
  ucontext_t thread;
  REQUIRE(getcontext(&thread) == 0);
  thread.uc_stack.ss_sp = stack.data();
  thread.uc_stack.ss_size = stack.size();
  thread.uc_link = &caller;
  makecontext(
      &thread, [] { (*current)(); }, 0);
  REQUIRE(swapcontext(&caller, &thread) == 0);
  return std::size_t(stack.end() -
                     std::ranges::find_if(stack, [&](std::byte b) { return b != unused; }));
}

TEST_CASE("A call fits in the 16 KiB of stack that Argobots gives a thread", "[stack]") {
  const bool observing = std::getenv("VENTURI_MODE") != nullptr;
  const TestRule rule = GENERATE(
      TestRule{.chunk_bytes = 0},
      TestRule{.bound = {.range = 1e-4}, .chunk_bytes = 0, .more = "round_root = true"},
      TestRule{.codec = Codec::zfp, .bound = coarse, .chunk_bytes = 0},
      TestRule{.chunk_bytes = 0,
               .more = "[[rule.site]]\ncalled_from = '*:*::stack_used_by*'\nabs_error = 1"});
  INFO(rule.toml());
  if (!observing) use_rule(rule);
  Buffer send = generate(Data::special, Real::f32, mebibyte / 4, 0);
  Buffer receive = send;
  for (const Collective collective :
       {Collective::bcast, Collective::allreduce, Collective::allgather, Collective::alltoallv}) {
    // MPICH's own reductions need far more.
    if (observing && is_reduction(collective)) continue;
    CAPTURE(name(collective));
    // A new one, so that the call includes its set-up.
    const Communicator comm = everyone();
    const Arguments call = call_of_size(comm, collective, send.size(), send, receive);
    // MPI itself may need much more, once, to make its connections.
    invoke(call, Entry::native);
    std::size_t used = 0;
    const Traffic traffic =
        traffic_of([&] { used = stack_used_by([&] { invoke(call, Entry::plain); }); });
    REQUIRE(traffic.accelerated_calls == (observing ? 0 : 1));
    REQUIRE(used < 16 << 10);
  }
}

TEST_CASE("A sender cannot run far ahead of its receiver", "[pair]") {
  use_rule({.codec = Codec::lz4});
  const Communicator comm = everyone();
  check(comm, {});
  std::vector<double> zeros(64);
  const auto broadcast = [&] { MPI_Bcast(zeros.data(), 64, MPI_DOUBLE, 0, comm.handle); };
  constexpr int calls = 200;
  if (comm.rank == 0) {
    for (int call = 0; call < calls; ++call) broadcast();
    PMPI_Send(nullptr, 0, MPI_BYTE, 1, 0, comm.handle);
    return;
  }
  int root_finished = 0;
  for (const double until = PMPI_Wtime() + 0.3; PMPI_Wtime() < until && root_finished == 0;) {
    PMPI_Iprobe(0, 0, comm.handle, &root_finished, MPI_STATUS_IGNORE);
  }
  REQUIRE(root_finished == 0);
  for (int call = 0; call < calls; ++call) broadcast();
  PMPI_Recv(nullptr, 0, MPI_BYTE, 0, 0, comm.handle, MPI_STATUS_IGNORE);
}

TEST_CASE("Scratch stays under 64 MiB and does not grow with the message", "[scratch]") {
  use_rule({.codec = Codec::quant, .bound = coarse, .chunk_bytes = 0});
  const Pretend machine({.nodes = {0, 0, 1}});
  const Communicator comm = everyone();
  Buffer send(192 * mebibyte);
  const Buffer piece = generate(Data::smooth, Real::f32, mebibyte, std::uint64_t(comm.rank));
  for (std::size_t at = 0; at < send.size(); at += piece.size()) {
    std::memcpy(&send[at], piece.data(), piece.size());
  }
  Buffer receive = send;
  const auto peak_after_calls = [&](std::size_t bytes) {
    // One element of this type is the whole message.
    const Datatype sparse(MPI_Type_vector, int(bytes / 1024), 255, 256, MPI_FLOAT);
    const Traffic traffic = traffic_of([&] {
      for (const Collective collective : collectives) {
        Arguments call = call_of_size(comm, collective, bytes, send, receive);
        invoke(call, Entry::plain);
        if (collective != Collective::alltoall && collective != Collective::reduce_scatter)
          continue;
        call.send.buffer = MPI_IN_PLACE;
        invoke(call, Entry::plain);
      }
      MPI_Bcast(receive.data(), 1, sparse.get(), 0, comm.handle);
    });
    REQUIRE(traffic.accelerated_calls == collectives.size() + 3);
    return status_bytes("VmHWM:");
  };
  const std::size_t at_rest = status_bytes("VmRSS:");
  const std::size_t after_small = peak_after_calls(16 * mebibyte);
  const std::size_t after_large = peak_after_calls(send.size());
  REQUIRE(after_large <= at_rest + 64 * mebibyte);
  REQUIRE(after_large <= after_small + 4 * mebibyte);
}

TEST_CASE("Freed communicators give back the scratch of calls that overlapped", "[overlap]") {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  use_rule({.codec = Codec::lz4});
  constexpr std::size_t thread_count = 4;
  std::list<Communicator> comms;
  for (std::size_t i = 0; i < thread_count; ++i) {
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    check(comms.emplace_back(copy), {});
  }
  std::vector<std::jthread> threads;
  for (const Communicator& comm : comms) {
    threads.emplace_back([&comm] {
      // All of the other rank's calls are under way by then.
      if (comm.rank == 0) usleep(500'000);
      std::vector<int> values(5000);
      MPI_Bcast(values.data(), int(values.size()), MPI_INT, 0, comm.handle);
    });
  }
  threads.clear();
  const std::size_t busy = status_bytes("VmSize:");
  comms.clear();
  if (world_rank() == 1)
    REQUIRE(status_bytes("VmSize:") < busy - (thread_count - 1) * 20 * mebibyte);
}

TEST_CASE("100,000 communicators come and go without growth", "[churn]") {
  use_rule({.codec = Codec::lz4});
  const auto churn = [](std::uint64_t communicators) {
    const Traffic traffic = traffic_of([&] {
      for (std::uint64_t i = 0; i < communicators; ++i) {
        MPI_Comm copy = MPI_COMM_NULL;
        MPI_Comm_dup(MPI_COMM_WORLD, &copy);
        // A tenth are set up; the others see only a call that goes native.
        int value = 0;
        MPI_Bcast(&value, int(i % 10 == 0), MPI_INT, 0, copy);
        MPI_Comm_free(&copy);
      }
    });
    REQUIRE(traffic.accelerated_calls == communicators / 10);
    return status_bytes("VmRSS:");
  };
  const std::size_t warm = churn(2000);
  REQUIRE(churn(100000) <= warm + mebibyte);
}

}  // namespace
}  // namespace venturi::test
