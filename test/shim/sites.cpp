// Bounds by call site in collectives, whose ranks may enter from different places.
#include <array>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "test/catch.h"
#include "test/shim/fixture/stand_in.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

// Each does something after its call, so that its frame is on the stack during it.
[[gnu::noinline]] Outcome from_coarse_site(const Communicator& comm, const Trial& trial) {
  Outcome outcome = check(comm, trial);
  REQUIRE(outcome.traffic.trials == 0);
  return outcome;
}

[[gnu::noinline]] Outcome from_fine_site(const Communicator& comm, const Trial& trial) {
  Outcome outcome = check(comm, trial);
  REQUIRE(outcome.traffic.trials < 1);
  return outcome;
}

[[gnu::noinline]] Traffic from_site_of_bytes(const std::function<void()>& call) {
  const Traffic traffic = traffic_of(call);
  REQUIRE(traffic.accelerated_calls == 1);
  return traffic;
}

constexpr Bound fine{.absolute = 0.02};

void use_sites(Algorithm algorithm = Algorithm::automatic, const std::string& keys = "") {
  use_rule({.algorithm = algorithm, .more = keys + R"(
[[rule.site]]
called_from = "shim-*:*::from_coarse_site"
abs_error = 0.05
[[rule.site]]
called_from = "shim-*:*::from_fine_site"
abs_error = 0.02
[[rule.site]]
called_from = "shim-*:*::from_site_of_bytes"
abs_error = 0.05
bytes_as = "double"
)"});
}

Entry entry_of_turn(int turn) {
  return std::array{Entry::plain, Entry::nonblocking, Entry::persistent}.at(std::size_t(turn % 3));
}

TEST_CASE("A site's bound reaches the calls from it in every collective, and no others",
          "[merged]") {
  const Pretend machine({.nodes = {0, 0, 1, 1, 2, 2}});
  use_sites();
  const Communicator comm = everyone();
  set_up(comm);
  for (int turn = 0; const Collective collective : collectives) {
    CAPTURE(name(collective));
    Trial trial{.collective = collective, .root = turn % comm.size, .entry = entry_of_turn(turn)};
    ++turn;
    REQUIRE_FALSE(check(comm, trial).changed);
    trial.bound = coarse;
    REQUIRE(comm.sum(from_coarse_site(comm, trial).changed ? 1 : 0) > 0);
    // Ranks on every node enter from both places.
    const Outcome mixed = comm.rank % 2 == 0 ? from_coarse_site(comm, trial) : check(comm, trial);
    if (is_reduction(collective)) REQUIRE_FALSE(mixed.changed);
  }
}

TEST_CASE("A site rounds only its own sender's data, whoever passes it on", "[merged]") {
  const Pretend machine({.nodes = {0, 0, 1, 1, 2, 2}});
  const Algorithm algorithm = GENERATE(Algorithm::ring, Algorithm::doubling);
  use_sites(algorithm, "round_root = true");
  const Communicator comm = everyone();
  set_up(comm);
  const auto has_site = [](int rank) { return rank == 0 || rank == 3; };
  const auto make = [&](const Trial& trial) {
    return has_site(comm.rank) ? from_coarse_site(comm, trial) : check(comm, trial);
  };
  const Buffer all = make({.collective = Collective::allgather, .bound = coarse}).values;
  const std::size_t bytes = all.size() / std::size_t(comm.size);
  for (int owner = 0; owner < comm.size; ++owner) {
    const Buffer sent = generate(Data::smooth, Real::f64, bytes, std::uint64_t(owner));
    const ConstBytes block = ConstBytes(all).subspan(std::size_t(owner) * bytes, bytes);
    REQUIRE(difference(sent, block).empty() != has_site(owner));
  }
  // Each root's neighbour, which encodes half of its data, is at the other place.
  for (const int root : {0, 1}) {
    const Trial bcast{.values = 6000, .root = root, .bound = coarse, .round_root = true};
    REQUIRE(make(bcast).changed == has_site(root));
  }
}

TEST_CASE("A reduction takes the tightest of its ranks' sites", "[merged]") {
  const Pretend machine({.nodes = {0, 0, 0, 1, 1, 1}});
  use_sites();
  const Communicator comm = everyone();
  set_up(comm);
  const Trial sum{.collective = Collective::allreduce, .bound = fine};
  const Outcome all_fine = from_fine_site(comm, sum);
  const Outcome one_fine = comm.rank == 4 ? from_fine_site(comm, sum) : from_coarse_site(comm, sum);
  REQUIRE(one_fine.changed);
  REQUIRE(difference(all_fine.values, one_fine.values) == "");
}

TEST_CASE("Bytes in collectives are rounded only if they look like their site's reals",
          "[merged]") {
  const Pretend machine({.nodes = {0, 0, 1, 1, 2, 2}});
  use_sites();
  const Communicator comm = everyone();
  set_up(comm);
  constexpr std::size_t block = 8000;
  const auto reals_of = [](int rank, std::size_t bytes) {
    Buffer reals = generate(Data::smooth, Real::f64, bytes / 8 * 8, std::uint64_t(rank));
    reals.resize(bytes, std::byte{0x77});
    // This rank's data has one integer among its reals.
    if (const std::int64_t count = 1000; rank == 2) std::memcpy(&reals[4000], &count, sizeof count);
    return reals;
  };
  const auto require_rounded = [](ConstBytes sent, ConstBytes got, bool rounded) {
    const std::size_t whole = sent.size() / 8 * 8;
    REQUIRE(difference(sent.first(whole), got.first(whole), {Real::f64, coarse}) == "");
    REQUIRE(difference(sent.subspan(whole), got.subspan(whole)) == "");
    REQUIRE(difference(sent, got).empty() != rounded);
  };

  // More calls than it takes to find that a bound is void, and to start timing native MPI.
  for (int turn = 0; turn < 6; ++turn) {
    const std::size_t bytes = block + std::size_t(turn);
    const Buffer own = reals_of(comm.rank, bytes);
    Buffer all(bytes * 6);
    from_site_of_bytes([&] {
      MPI_Allgather(own.data(), int(bytes), MPI_BYTE, all.data(), int(bytes), MPI_BYTE,
                    comm.handle);
    });
    REQUIRE(comm.all_equal(fingerprint(all)));
    for (int owner = 0; owner < 6; ++owner) {
      require_rounded(reals_of(owner, bytes), ConstBytes(all).subspan(owner * bytes, bytes),
                      owner != 2);
    }
  }
  // Blocks that would cut a real in two stay lossless.
  for (const std::size_t bytes : {block, block + 4}) {
    const Buffer own = reals_of(comm.rank, bytes * 6);
    Buffer all(own.size());
    from_site_of_bytes([&] {
      MPI_Alltoall(own.data(), int(bytes), MPI_CHAR, all.data(), int(bytes), MPI_CHAR, comm.handle);
    });
    const int sender = (comm.rank + 2) % 6;
    const Buffer sent = reals_of(sender, bytes * 6);
    require_rounded(ConstBytes(sent).subspan(comm.rank * bytes, bytes),
                    ConstBytes(all).subspan(sender * bytes, bytes), bytes == block && sender != 2);
  }
}

}  // namespace
}  // namespace venturi::test
