// Which calls the policy takes, and what `auto` learns from timing them.
#include <filesystem>
#include <fstream>

#include "test/catch.h"
#include "test/shim/fixture/job.h"
#include "test/shim/fixture/stand_in.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

const std::string default_policy = "version = 1";
constexpr std::size_t mebibyte_of_doubles = (std::size_t{1} << 20) / sizeof(double);

TEST_CASE("The default policy leaves small calls and single nodes to native", "[routes]") {
  use_policy(default_policy);
  check(everyone(), {.values = mebibyte_of_doubles, .route = Route::native});
  const Pretend machine({.nodes = {0, 1, 2, 3}});
  const Communicator comm = everyone();
  for (const Collective collective : collectives) {
    check(comm, {.collective = collective, .values = 4, .route = Route::native});
  }
  check(partition(1), {.values = 4, .route = Route::native});
}

TEST_CASE("A handle that was bypassed on one node is not when it is reused", "[routes]") {
  use_policy(default_policy);
  {
    const Communicator comm = everyone();
    for (int call = 0; call < 40; ++call) check(comm, {.values = 4, .route = Route::native});
  }
  const Pretend machine({.nodes = {0, 1, 2, 3}});
  check(everyone(), {.values = mebibyte_of_doubles});
}

TEST_CASE("The default policy takes large calls between nodes, without loss", "[routes]") {
  use_policy(default_policy);
  const Pretend machine({.nodes = {0, 1, 2, 2}});
  const Communicator comm = everyone();
  for (const Collective collective : collectives) {
    // The ranks first compare the sizes of these on the fourth call.
    for (int call = 0; call < 3 && is_neighbourhood(collective); ++call) {
      check(comm, {.collective = collective, .values = 1, .route = Route::native});
    }
    // A sender's first large block only tells its receiver to expect more.
    if (collective == Collective::gatherv || collective == Collective::scatterv) {
      check(comm, {.collective = collective,
                   .block = [](int, int) { return mebibyte_of_doubles; },
                   .root = 3,
                   .route = Route::native});
    }
    const bool whole = collective == Collective::reduce || collective == Collective::allreduce;
    check(comm, {.collective = collective,
                 .block = [&](int, int) { return (whole ? 4 : 1) * mebibyte_of_doubles; },
                 .root = 3});
  }
}

TEST_CASE("The default policy finds idle ranks", "[routes]") {
  use_policy(default_policy);
  const Pretend machine({.nodes = {0, 1, 2, 3}});
  const Communicator comm = everyone();
  const Traffic traffic = check(comm, {.collective = Collective::reduce,
                                       .values = 4 * mebibyte_of_doubles,
                                       .data = comm.rank == 2 ? Data::smooth : Data::zeros})
                              .traffic;
  if (comm.rank % 2 == 1) REQUIRE(traffic.wire_bytes + traffic.received_bytes == 0);
}

TEST_CASE("The first rule that matches a call's facts wins", "[routes]") {
  use_policy(R"(
    version = 1
    [[rule]]
    collective = "reduce"
    op = "max"
    algorithm = "native"
    [[rule]]
    min_nodes = 3
    algorithm = "native"
    [[rule]]
    min_bytes = 32000
    max_bytes = 64000
    min_ranks = 4
    codec = "raw"
    [[rule]]
    algorithm = "native")");
  {
    const Pretend machine({.nodes = {0, 1, 2, 0}});
    const Communicator comm = everyone();
    for (int call = 0; call < 9; ++call) check(comm, {.values = 4000, .route = Route::native});
  }
  const Pretend machine({.nodes = {0, 1, 1, 0}});
  check(partition(3), {.values = 4000, .route = Route::native});
  const Communicator comm = everyone();
  for (int call = 0; call < 8; ++call) check(comm, {.values = 4000, .route = Route::either});
  check(comm, {.collective = Collective::reduce, .values = 4000, .op = MPI_MIN});
  check(comm,
        {.collective = Collective::reduce, .values = 4000, .op = MPI_MAX, .route = Route::native});
  // The bytes are those of the largest buffer on any rank.
  for (const Collective collective : collectives) {
    const std::size_t least =
        has_one_vector(collective) || is_neighbourhood(collective) ? 4000 : 1000;
    for (int call = 0; call < 4; ++call) {
      check(comm, {.collective = collective, .values = 1, .route = Route::native});
    }
    check(comm, {.collective = collective,
                 .values = least,
                 .block = [&](int, int) { return least; },
                 .route = Route::either});
    for (const std::size_t values : {least - 1, least, 2 * least, 2 * least + 1}) {
      const bool within = values == least || values == 2 * least;
      check(comm, {.collective = collective,
                   .values = values,
                   .block = [&](int, int) { return values; },
                   .route = within ? Route::accelerated : Route::native});
    }
  }
}

/// Repeats a call, and requires that the ranks take one route each time.
Traffic repeat(const Communicator& comm, const Trial& trial, int calls) {
  return traffic_of([&] {
    for (int call = 0; call < calls; ++call) {
      REQUIRE(comm.all_equal(check(comm, trial).traffic.accelerated_calls));
    }
  });
}

TEST_CASE("Calls that give the same bits either way are raced, then rarely", "[routes]") {
  use_rule({.chunk_bytes = 0});
  const Pretend machine({.nodes = {0, 1, 2, 2}});
  const Communicator comm = everyone();
  Trial trial =
      GENERATE(Trial{.collective = Collective::bcast}, Trial{.collective = Collective::alltoall},
               Trial{.collective = Collective::allreduce, .scalar = MPI_INT});
  CAPTURE(name(trial.collective));
  trial.values = 8000;
  check(comm, trial);
  trial.route = Route::either;
  constexpr int longest_race = 95;
  const Traffic early = repeat(comm, trial, longest_race);
  REQUIRE(early.trials > 0);
  REQUIRE(early.accelerated_calls < longest_race);
  REQUIRE(repeat(comm, trial, 30).trials == 0);
  // Another size class starts afresh.
  trial.values = 64000;
  trial.route = Route::accelerated;
  check(comm, trial);
}

TEST_CASE("Ranks race alike when their data and layouts differ", "[routes]") {
  use_rule({.chunk_bytes = 0});
  const Pretend machine({.nodes = {0, 1, 2, 3}});
  const bool inter = GENERATE(false, true);
  const Communicator comm = inter ? couple(1, 3) : everyone();
  const Datatype sparse = strided(5, MPI_DOUBLE);
  for (int call = 0; call < 24; ++call) {
    const Trial trial{.collective = Collective::allgather,
                      .values = 4000,
                      .receive_type = comm.id == 1 ? sparse.get() : MPI_DOUBLE,
                      .data = (comm.id + call / 2) % 3 == 0 ? Data::zeros : Data::noise,
                      .route = Route::either};
    REQUIRE(comm.sum(check(comm, trial).traffic.accelerated_calls) % 4 == 0);
  }
}

TEST_CASE("An Alltoallv whose sizes keep changing is raced safely", "[routes]") {
  use_rule({.chunk_bytes = 0, .more = "min_bytes = '64KiB'"});
  const Pretend machine({.nodes = {0, 1, 2, 2}});
  const Communicator comm = everyone();
  const Traffic traffic = traffic_of([&] {
    for (std::uint64_t call = 0; call < 80; ++call) {
      const auto block = [&](int from, int to) -> std::size_t {
        const std::uint64_t bits = random_bits(call, std::uint64_t(from) * 4 + to);
        return call / 10 % 3 == 1 || bits % 4 != 0 ? bits % 50 : 8000 + bits % 3000;
      };
      check(comm, {.collective = Collective::alltoallv,
                   .block = block,
                   .data = call % 7 == 0 ? Data::noise : Data::smooth,
                   .route = Route::either});
    }
  });
  REQUIRE(comm.sum(traffic.accelerated_calls) > 0);
  REQUIRE(traffic.trials > 0);
}

TEST_CASE("Timing never chooses a floating sum's order or whether to be lossy", "[routes]") {
  const bool lossy = GENERATE(false, true);
  const Bound bound = lossy ? coarse : Bound{};
  use_rule({.bound = bound, .chunk_bytes = 0});
  const Pretend machine({.nodes = {0, 1, 2, 3}});
  const Communicator comm = everyone();
  std::vector<double> input(8000);
  for (std::size_t i = 0; i < input.size(); ++i) input[i] = 7.0 / double(i + 3 + comm.rank);
  const Trial trial{.collective = lossy ? Collective::allgather : Collective::allreduce,
                    .values = input.size(),
                    .contribution = to_buffer(input)};
  const Buffer first = perform(comm, trial).values;
  for (int call = 0; call < 30; ++call) {
    REQUIRE(difference(first, perform(comm, trial).values) == "");
  }
}

TEST_CASE("Reductions that native MPI may get wrong are not raced against it", "[routes]") {
  use_rule({.chunk_bytes = 0});
  const Pretend machine({.nodes = {0, 1, 2, 3}});
  const Communicator comm = everyone();
  const std::vector<std::uint64_t> input(4000, comm.rank == 1 ? ~std::uint64_t{0} : 0xC8);
  for (int call = 0; call < 8; ++call) {
    std::vector<std::uint64_t> result(input.size());
    MPI_Allreduce(input.data(), result.data(), 4000, MPI_UNSIGNED_LONG, MPI_MAX, comm.handle);
    REQUIRE(result.back() == ~std::uint64_t{0});
    MPI_Allreduce(input.data(), result.data(), 32000, MPI_UNSIGNED_CHAR, MPI_SUM, comm.handle);
    REQUIRE((result.back() & 0xFF) == (3 * 0xC8 + 0xFF) % 256);
  }
}

/// Ranks 0 and 1 exchange `first` doubles, and ranks 2 and 3 `second`.
Trial two_pairs(std::size_t first, std::size_t second) {
  return {
      .collective = Collective::alltoallv,
      .block = [=](int from, int to) { return (from ^ 1) != to ? 0
                                              : from < 2       ? first
                                                               : second; },
      .route = Route::either};
}

TEST_CASE("Timing never chooses whether an Alltoallv's pair is lossy", "[routes]") {
  use_policy("[[rule]]\nmax_bytes = '64KiB'\nabs_error = 0.05\n[[rule]]");
  const Pretend machine({.nodes = {0, 1, 2, 3}});
  const Communicator comm = everyone();
  Trial trial = two_pairs(4000, 16000);
  trial.bound = coarse;
  for (int call = 0; call < 8; ++call) REQUIRE(check(comm, trial).changed == (comm.rank < 2));
}

TEST_CASE("A race of short calls that are routed by edge rests after its verdict", "[pair]") {
  use_rule({.chunk_bytes = 0});
  const Pretend machine({.nodes = {0, 1}});
  const Communicator comm = everyone();
  std::vector<int> sent(2000);
  std::vector<int> received(sent.size());
  const std::array counts{1000, 1000};
  const std::array offsets{0, 1000};
  const auto trials_in = [&](int calls) {
    const auto exchange = [&] {
      for (int call = 0; call < calls; ++call) {
        MPI_Alltoallv(sent.data(), counts.data(), offsets.data(), MPI_INT, received.data(),
                      counts.data(), offsets.data(), MPI_INT, comm.handle);
      }
    };
    return traffic_of(exchange).trials;
  };
  REQUIRE(trials_in(110) > 0);
  REQUIRE(trials_in(290) == 0);
}

TEST_CASE("A sparse Alltoallv is raced by the size that routes it", "[routes]") {
  use_policy(default_policy);
  const Pretend machine({.nodes = {0, 1, 2, 3}});
  REQUIRE(repeat(everyone(), two_pairs(40000, 40000), 4).trials > 0);
}

TEST_CASE("Alltoallv calls of two sizes in turn each keep their verdict", "[routes]") {
  use_policy(default_policy);
  const Pretend machine({.nodes = {0, 1, 2, 3}, .slow_messages = true});
  const Communicator comm = everyone();
  const bool large_first = GENERATE(false, true);
  // It does not shrink, so no trial is put off.
  std::vector<std::uint64_t> send(140000);
  for (std::size_t i = 0; i < send.size(); ++i) send[i] = random_bits(1, i);
  std::vector<std::uint64_t> receive(send.size());
  const auto alternate = [&](int calls) {
    return traffic_of([&] {
      for (int call = 0; call < calls; ++call) {
        std::array<int, 4> counts{};
        const std::array<int, 4> offsets{};
        counts.at(comm.rank ^ 1) = (call % 2 == 0) == large_first ? 140000 : 33000;
        MPI_Alltoallv(send.data(), counts.data(), offsets.data(), MPI_DOUBLE, receive.data(),
                      counts.data(), offsets.data(), MPI_DOUBLE, comm.handle);
      }
    });
  };
  REQUIRE(alternate(12).accelerated_calls > 0);
  REQUIRE(alternate(40).accelerated_calls <= 4);
  REQUIRE(alternate(100).accelerated_calls == 0);
}

TEST_CASE("Allgatherv between groups notices large calls after many small ones", "[routes]") {
  use_rule({.codec = Codec::lz4, .more = "min_bytes = 8000\n[[rule]]\nalgorithm = 'native'"});
  const Communicator comm = couple(1, 3);
  const auto gather = [&](std::size_t values, Route route) {
    const auto block = [=](int from, int) -> std::size_t { return from == 2 ? values : 1; };
    check(comm, {.collective = Collective::allgatherv, .block = block, .route = route});
  };
  set_up(comm);
  for (int call = 0; call < 70; ++call) gather(1, Route::native);
  gather(2000, Route::native);
  for (int call = 0; call < 100; ++call) gather(1, Route::native);
  gather(2000, Route::accelerated);
}

TEST_CASE("On an RDMA network the built-in rules leave lossless floating sums native", "[routes]") {
  const auto [device, state, stated, is_rdma] =
      GENERATE(table<std::string, std::string, std::string, bool>({
          {"infiniband/uverbs0", "4: ACTIVE", "auto", true},
          {"infiniband/uverbs0", "1: DOWN", "auto", false},
          {"cxi0", "", "auto", true},
          // The node has an adapter, which the MPI does not use.
          {"null", "4: ACTIVE", "auto", false},
          {"infiniband/uverbs0", "4: ACTIVE", "tcp", false},
          {"null", "", "rdma", true},
      }));
  CAPTURE(device, state, stated);
  const Job files;
  for (const auto& [file, text] :
       {std::pair<std::string, std::string>{"class/infiniband/mlx5_0/ports/1/state", state},
        {"class/infiniband_verbs/uverbs0/ibdev", "mlx5_0"},
        {"dev/" + device, ""}}) {
    std::filesystem::create_directories(std::filesystem::path(files.path(file)).parent_path());
    REQUIRE_FALSE(files.write(file, text + "\n").empty());
  }
  const bool has_device = everyone().rank == 2;
  const std::ifstream opened_by_mpi(has_device ? files.path("dev/" + device) : "");
  setenv("VENTURI_NETWORK", stated.c_str(), 1);
  use_policy(default_policy);
  unsetenv("VENTURI_NETWORK");
  const Pretend machine({.nodes = {0, 1, 2, 2}, .sysfs = has_device ? files.path("") : ""});
  Trial sum{.collective = Collective::allreduce,
            .values = 4 * mebibyte_of_doubles,
            .route = is_rdma ? Route::native : Route::accelerated};
  check(everyone(), sum);
  sum.route = Route::accelerated;
  sum.scalar = MPI_LONG;
  check(everyone(), sum);
  use_rule({});
  check(everyone(), {.collective = Collective::allreduce});
}

TEST_CASE("With reproducible = false native MPI may win any call", "[routes]") {
  const Bound bound = GENERATE(Bound{}, coarse);
  const Collective collective = GENERATE(Collective::allreduce, Collective::bcast,
                                         Collective::alltoallv, Collective::gatherv);
  CAPTURE(name(collective), bound.absolute);
  use_rule({.bound = bound, .chunk_bytes = 0, .more = "reproducible = false"});
  const Pretend machine({.nodes = {0, 1, 2, 3}, .slow_messages = true});
  const Communicator comm = everyone();
  const Trial trial{.collective = collective,
                    .values = 2000,
                    .block = [](int, int) { return 2000; },
                    .bound = bound,
                    .route = Route::either};
  REQUIRE(repeat(comm, trial, 12).accelerated_calls > 0);
  // Past the next comparison of the data, which the short path must not skip.
  REQUIRE(repeat(comm, trial, 100).accelerated_calls == 0);
  REQUIRE_FALSE(check(comm, trial).changed);
}

TEST_CASE("A bound does not stop the race for integers, and always applies to reals", "[routes]") {
  use_rule({.bound = coarse, .chunk_bytes = 0});
  const Pretend machine({.nodes = {0, 0, 1, 1}, .slow_messages = true});
  const Communicator comm = everyone();
  const Trial integers{.scalar = MPI_LONG, .values = 400, .route = Route::either};
  REQUIRE(repeat(comm, integers, 12).trials > 0);
  REQUIRE(repeat(comm, integers, 4).accelerated_calls == 0);
  check(comm, {.values = 400, .bound = coarse});
  REQUIRE(repeat(comm, integers, 4).accelerated_calls == 0);
}

TEST_CASE("A verdict serves the next communicator, also on ranks that lack it", "[routes]") {
  use_rule({.chunk_bytes = 0});
  const Pretend machine({.nodes = {0, 1, 2, 3}, .slow_messages = true});
  const Trial trial{.values = 2000, .route = Route::either};
  const Communicator first = first_ranks(2);
  if (first.joined()) REQUIRE(repeat(first, trial, 12).trials > 0);
  const Communicator all = everyone();
  MPI_Comm pair = MPI_COMM_NULL;
  MPI_Comm_split(all.handle, all.rank % 2, 0, &pair);
  const Traffic traffic = repeat(Communicator(pair), trial, 3);
  REQUIRE(traffic.trials == 0);
  REQUIRE(traffic.accelerated_calls == 0);
}

TEST_CASE("A named algorithm or codec is not raced", "[routes]") {
  use_rule(GENERATE(TestRule{.algorithm = Algorithm::chain}, TestRule{.codec = Codec::lz4}));
  const Pretend machine({.nodes = {0, 1, 2, 3}});
  REQUIRE(repeat(everyone(), {}, 20).trials == 0);
}

}  // namespace
}  // namespace venturi::test
