// Several ranks on each of several nodes.
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "test/catch.h"
#include "test/shim/fixture/stand_in.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

const std::vector two_even_nodes{0, 0, 0, 0, 1, 1, 1, 1};

constexpr std::array node_aware{Collective::bcast, Collective::allgather, Collective::allgatherv,
                                Collective::reduce, Collective::allreduce};

/// Every collective with a lossless and a lossy rule, on whatever nodes the job has.
void check_on_nodes(int variant) {
  int turn = variant;
  const bool log_depth = variant % 2 == 0;
  for (const TestRule& rule : {TestRule{log_depth ? Algorithm::tree : Algorithm::chain,
                                        variant % 4 < 2 ? Codec::lz4 : Codec::raw},
                               TestRule{log_depth ? Algorithm::ring : Algorithm::doubling,
                                        variant % 3 == 2 ? Codec::zfp : Codec::quant, coarse}}) {
    INFO(rule.toml());
    use_rule(rule);
    const Communicator comm = everyone();
    const Datatype sparse = strided(5, MPI_DOUBLE);
    for (const Collective collective : collectives) {
      const bool shares = std::count(node_aware.begin(), node_aware.end(), collective) > 0;
      for (const std::size_t values :
           shares ? std::vector<std::size_t>{6010, 10} : std::vector<std::size_t>{1010}) {
        const bool strides = ++turn % 3 == comm.rank % 3 && !is_reduction(collective);
        const Outcome outcome = check(comm, {.collective = collective,
                                             .values = values,
                                             .receive_type = strides ? sparse.get() : MPI_DOUBLE,
                                             .root = turn * 3 % comm.size,
                                             .in_place = turn % 5 < 2,
                                             .scattered = turn % 2 == 0,
                                             .bound = rule.bound});
        CAPTURE(name(collective));
        if (values > 6000) REQUIRE(comm.sum(outcome.traffic.shared_bytes) > 0);
      }
    }
  }
}

TEST_CASE("Any placement of ranks on nodes works", "[nodes]") {
  const std::vector<std::vector<int>> placements{
      two_even_nodes,           {0, 1, 2, 0, 1, 2, 0, 1}, {0, 1, 1, 1, 1, 1, 1, 1},
      {2, 0, 0, 1, 3, 0, 4, 1}, {0, 0, 1, 1, 2, 2, 3, 3}, {0, 1, 2, 3, 4, 5, 6, 3}};
  const int variant = GENERATE(range(0, is_mpich ? 6 : 2));
  const std::vector<int>& nodes = placements.at(std::size_t(variant));
  const bool ignore_key = variant % 2 == 1;
  CAPTURE(nodes, ignore_key);
  const Pretend machine({.nodes = nodes, .ignore_split_key = ignore_key});
  check_on_nodes(variant);
}

TEST_CASE("The nodes that MPI itself reports are used", "[cliques]") { check_on_nodes(1); }

TEST_CASE("Every rank can be the root, and data crosses to each node once", "[nodes]") {
  const Pretend machine({.nodes = {0, 1, 2, 0, 1, 2, 0, 0}});
  use_rule({GENERATE(Algorithm::chain, Algorithm::tree), Codec::raw});
  const Communicator comm = everyone();
  const auto require_crossings = [&](const Trial& trial, std::uint64_t bytes) {
    const std::uint64_t wire = comm.sum(check(comm, trial).traffic.wire_bytes);
    CAPTURE(name(trial.collective), trial.root);
    REQUIRE(wire >= bytes);
    REQUIRE(wire <= bytes * 105 / 100);
  };
  constexpr std::size_t values = 8000;
  constexpr std::uint64_t bytes = values * sizeof(double);
  for (int root = 0; root < comm.size; ++root) {
    require_crossings({.collective = Collective::bcast, .values = values, .root = root}, 2 * bytes);
    require_crossings({.collective = Collective::reduce, .values = values, .root = root},
                      2 * bytes);
  }
  require_crossings({.collective = Collective::allgather, .values = values / 8}, 2 * bytes);
  require_crossings({.collective = Collective::allreduce, .values = values}, 4 * bytes);
}

TEST_CASE("Messages far larger than the shared segment pass through it", "[nodes]") {
  const Pretend machine({.nodes = {0, 1, 0, 1, 0, 1, 0, 1}});
  use_rule({.codec = Codec::quant, .bound = coarse, .chunk_bytes = GENERATE(0U, 1U << 20)});
  const Communicator comm = first_ranks(4);
  if (!comm.joined()) return;
  for (const Collective collective : {Collective::bcast, Collective::allreduce}) {
    check(comm, {.collective = collective, .values = 700001, .root = 3, .bound = coarse});
  }
}

TEST_CASE("A rank that waits for its node keeps the program's messages moving", "[nodes]") {
  const Pretend machine({.nodes = two_even_nodes});
  use_rule({.codec = Codec::raw});
  const Communicator comm = everyone();
  Buffer letter(std::size_t{4} << 20);
  // The sender cannot enter the collective until the receiver, already in it, has made progress.
  for (const auto& [sender, receiver] : {std::pair{0, 1}, {0, 1}, {1, 0}, {0, 5}, {4, 7}}) {
    for (const Collective collective : {Collective::bcast, Collective::allreduce}) {
      MPI_Request request = MPI_REQUEST_NULL;
      if (comm.rank == receiver) {
        MPI_Irecv(letter.data(), int(letter.size()), MPI_BYTE, sender, 0, comm.handle, &request);
      }
      if (comm.rank == sender) {
        usleep(10000);
        MPI_Ssend(letter.data(), int(letter.size()), MPI_BYTE, receiver, 0, comm.handle);
      }
      perform(comm, {.collective = collective, .values = 50000});
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
  }
}

TEST_CASE("Freeing a communicator waits for nobody", "[nodes]") {
  const Pretend machine({.nodes = two_even_nodes});
  use_rule({.codec = Codec::raw});
  const int rank = world_rank();
  {
    const Communicator comm = everyone();
    REQUIRE(comm.sum(check(comm, {.values = 9000}).traffic.shared_bytes) > 0);
    if (rank > 0) MPI_Recv(nullptr, 0, MPI_BYTE, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  if (rank + 1 < world_size()) MPI_Send(nullptr, 0, MPI_BYTE, rank + 1, 0, MPI_COMM_WORLD);
}

/// The lines of this process's memory map that name a shared file.
std::set<std::string> shared_mappings() {
  std::set<std::string> lines;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find(" rw-s ") != std::string::npos && line.find("venturi") != std::string::npos)
      lines.insert(line);
  }
  return lines;
}

TEST_CASE("A node's one shared segment is small, and has no name", "[nodes]") {
  const Pretend machine({.nodes = {0, 0, 0, 0, 0, 0, 0, 1}});
  use_rule({.codec = Codec::raw});
  const std::array comms{everyone(), everyone()};
  for (const Communicator& comm : comms) {
    REQUIRE(comm.sum(check(comm, {.values = 9000}).traffic.shared_bytes) > 0);
  }
  const std::set<std::string> lines = shared_mappings();
  REQUIRE(lines.size() == (world_rank() < 7 ? 1 : 0));
  for (const std::string& line : lines) {
    CAPTURE(line);
    REQUIRE(line.ends_with("(deleted)"));
    constexpr int hexadecimal = 16;
    REQUIRE(std::stoull(line.substr(line.find('-') + 1), nullptr, hexadecimal) -
                std::stoull(line, nullptr, hexadecimal) <=
            std::uint64_t{16} << 20);
  }
}

TEST_CASE("A node without shared memory sends messages", "[nodes]") {
  const std::string obstacle = GENERATE("full", "container", "file size limit");
  CAPTURE(obstacle);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{rlim_t{1} << 20, usual.rlim_max};
  if (obstacle == "file size limit" && world_rank() < 4) setrlimit(RLIMIT_FSIZE, &tight);
  const Pretend machine({.nodes = two_even_nodes,
                         .shared_memory_is_full = obstacle == "full",
                         .own_container = obstacle == "container" && world_rank() == 2});
  setrlimit(RLIMIT_FSIZE, &usual);
  use_rule({.codec = Codec::quant, .bound = coarse});
  const Communicator comm = everyone();
  const Traffic traffic = traffic_of([&] {
    for (const Collective collective : node_aware) {
      check(comm, {.collective = collective, .root = 1, .bound = coarse});
    }
  });
  // The second node is spared all but the first obstacle.
  REQUIRE(comm.sum(comm.rank < 4 ? traffic.shared_bytes : 0) == 0);
  REQUIRE((comm.sum(traffic.shared_bytes) == 0) == (obstacle == "full"));
}

}  // namespace
}  // namespace venturi::test
