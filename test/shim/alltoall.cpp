// MPI_Alltoall, MPI_Alltoallv and MPI_Alltoallw.
#include <cmath>
#include <numeric>

#include "test/catch.h"
#include "test/shim/fixture/room.h"
#include "test/shim/fixture/stand_in.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

TEST_CASE("Alltoall matches native", "[collectives]") {
  sweep(Collective::alltoall, Algorithm::direct);
}

TEST_CASE("Alltoallv and Alltoallw match native", "[collectives]") {
  sweep(GENERATE(Collective::alltoallv, Collective::alltoallw), Algorithm::direct);
}

TEST_CASE("Alltoall in place keeps what it has yet to send", "[collectives]") {
  use_rule({.codec = GENERATE(Codec::raw, Codec::lz4)});
  const Communicator comm = partition(5);
  for (const Collective collective :
       {Collective::alltoall, Collective::alltoallv, Collective::alltoallw}) {
    check(comm, {.collective = collective, .values = 20000, .in_place = true});
  }
}

TEST_CASE("A merged Alltoall matches native in every form, on any nodes", "[merged]") {
  const std::vector<int> nodes = GENERATE(
      std::vector{0, 0, 0, 1, 1, 1}, std::vector{0, 1, 2, 0, 1, 2}, std::vector{2, 0, 0, 1, 0, 0});
  CAPTURE(nodes);
  const Pretend machine({.nodes = nodes});
  for (const Bound bound : {Bound{}, coarse}) {
    use_rule({Algorithm::merged, Codec::quant, bound});
    const Communicator comm = everyone();
    const Datatype sparse = strided(5, MPI_DOUBLE);
    int turn = 0;
    for (const Entry entry : {Entry::plain, Entry::nonblocking, Entry::persistent}) {
      for (const std::size_t values : {10, 1010, 1010}) {
        const bool strides = ++turn % 3 == comm.rank % 3;
        const Outcome outcome = check(comm, {.collective = Collective::alltoall,
                                             .values = values,
                                             .send_type = strides ? MPI_DOUBLE : sparse.get(),
                                             .receive_type = strides ? sparse.get() : MPI_DOUBLE,
                                             .in_place = turn % 2 == 0,
                                             .entry = entry,
                                             .bound = bound});
        REQUIRE(outcome.traffic.last_algorithm == Algorithm::merged);
        REQUIRE(outcome.changed == (bound.allows_loss() && values > 10));
      }
    }
    check(comm, {.collective = Collective::alltoall, .scalar = MPI_CHAR, .values = 1001});
  }
}

TEST_CASE("Merging sends one message to each node and to each neighbour", "[nodes]") {
  const Pretend machine({.nodes = {0, 0, 0, 0, 1, 1, 1, 1}});
  use_rule({.codec = Codec::raw, .chunk_bytes = 0});
  const Communicator comm = everyone();
  set_up(comm);
  const std::vector<double> sent(std::size_t{8} * 600, comm.rank);
  std::vector<double> received(sent.size());
  const Traffic traffic = traffic_of([&] {
    const std::uint64_t before = library_messages();
    MPI_Alltoall(sent.data(), 600, MPI_DOUBLE, received.data(), 600, MPI_DOUBLE, comm.handle);
    REQUIRE(library_messages() - before == 1 + 3);
  });
  REQUIRE(traffic.wire_bytes == std::size_t{4} * 600 * sizeof(double));
  REQUIRE(traffic.shared_bytes > 0);
  REQUIRE(received.back() == 7);
}

TEST_CASE("Merged blocks share their sender's scale, and no other's", "[merged]") {
  const Pretend machine({.nodes = {0, 0, 0, 1, 1, 1}});
  constexpr double range = 1e-5;
  use_rule({.bound = {.range = range}, .chunk_bytes = 0});
  const Communicator comm = everyone();
  constexpr int count = 500;
  const auto scale_of = [](int rank) { return std::pow(1e3, -rank); };
  const auto value = [&](int from, int to, int i) {
    return scale_of(from) * (to % 3 == 0 ? 1 : 1e-3) * std::sin(1 + i + 0.1 * to);
  };
  std::vector<double> data(std::size_t{6} * count);
  for (int i = 0; i < 6 * count; ++i) data[i] = value(comm.rank, i / count, i % count);
  const Traffic traffic = traffic_of([&] {
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, data.data(), count, MPI_DOUBLE, comm.handle);
  });
  REQUIRE(traffic.last_algorithm == Algorithm::merged);
  REQUIRE(traffic.wire_bytes < traffic.raw_bytes / 2);
  double largest = 0;
  for (int i = 0; i < 6 * count; ++i) {
    const double error = std::abs(data[i] - value(i / count, comm.rank, i % count));
    largest = std::max(largest, error / scale_of(i / count));
  }
  REQUIRE(largest > 0);
  REQUIRE(largest <= range);
}

TEST_CASE("Alltoallv and Alltoallw are merged in every form, whatever their blocks and nodes",
          "[merged]") {
  const std::vector<int> nodes =
      GENERATE(std::vector{0, 1, 2, 0, 1, 2}, std::vector{2, 0, 0, 1, 0, 0});
  const Bound bound = GENERATE(Bound{}, coarse);
  CAPTURE(nodes);
  const Pretend machine({.nodes = nodes});
  use_rule({Algorithm::merged, Codec::quant, bound});
  const Communicator comm = everyone();
  constexpr std::array entries{Entry::plain, Entry::nonblocking, Entry::persistent};
  for (std::uint64_t turn = 0; turn < 24; ++turn) {
    CAPTURE(turn);
    const Entry entry = entries.at(turn / 8);
    const bool in_place = turn % 3 == 0;
    const auto block = [&](int from, int to) -> std::size_t {
      constexpr std::array<std::size_t, 4> sizes{0, 1, 333, 1500};
      // Verify mode starts the native call too, and Open MPI's hangs if a rank has nothing in
      // place.
      const bool silent = turn % 4 == 1 && (entry == Entry::plain || !in_place);
      if (silent && (from == 2 || to == 2)) return 0;
      const int pair = in_place ? std::min(from, to) * 6 + std::max(from, to) : from * 6 + to;
      return sizes.at(random_bits(turn, std::uint64_t(pair)) % sizes.size());
    };
    const Outcome outcome =
        check(comm, {.collective = turn % 2 == 0 ? Collective::alltoallv : Collective::alltoallw,
                     .block = block,
                     .in_place = in_place,
                     .scattered = turn % 4 < 2,
                     .entry = entry,
                     .bound = bound,
                     .route = Route::either});
    // A rank without blocks of its own still passes on those of others.
    REQUIRE(outcome.traffic.accelerated_calls > 0);
    REQUIRE(outcome.traffic.last_algorithm == Algorithm::merged);
    REQUIRE((comm.sum(outcome.changed ? 1 : 0) > 0) == bound.allows_loss());
  }
}

TEST_CASE("The sizes of a merged Alltoallv cost no message between nodes", "[nodes]") {
  const Pretend machine({.nodes = {0, 0, 0, 0, 1, 1, 1, 1}});
  use_rule({.bound = coarse, .chunk_bytes = 0});
  const Communicator comm = everyone();
  set_up(comm);
  const std::vector<int> counts(8, 600);
  std::vector<int> offsets(8);
  std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(), 0);
  const std::vector<double> sent(std::size_t{8} * 600, comm.rank);
  std::vector<std::uint64_t> messages;
  for (int call = 0; call < 12; ++call) {
    std::vector<double> received(sent.size(), -1);
    const std::uint64_t before = library_messages();
    const Traffic traffic = traffic_of([&] {
      MPI_Alltoallv(sent.data(), counts.data(), offsets.data(), MPI_DOUBLE, received.data(),
                    counts.data(), offsets.data(), MPI_DOUBLE, comm.handle);
    });
    messages.push_back(library_messages() - before);
    for (int peer = 0; peer < 8; ++peer) REQUIRE(std::ranges::count(received, peer) == 600);
    REQUIRE(traffic.raw_bytes == std::size_t{4} * 600 * sizeof(double));
    REQUIRE(traffic.wire_bytes < traffic.raw_bytes / 2);
  }
  // Each neighbour gets the sizes, and then its blocks. Some calls also compare their sizes.
  REQUIRE(std::ranges::min(messages) == 1 + 2 * 3);
}

TEST_CASE("Blocks that went with their sizes are forgotten if the call is not merged", "[merged]") {
  const Pretend machine({.nodes = {0, 0, 0, 1, 1, 1}});
  use_rule({.bound = coarse,
            .chunk_bytes = 0,
            .more = "collective = 'alltoallv'\nmin_pair_bytes = '4KiB'"});
  const Communicator comm = everyone();
  set_up(comm);
  const Entry entry = GENERATE(Entry::plain, Entry::nonblocking);
  int merged = 0;
  for (int call = 0; call < 12; ++call) {
    const bool odd_one = call % 3 == 2;
    const auto block = [=](int from, int to) { return odd_one && from + to == 3 ? 100U : 1000U; };
    const Traffic traffic = check(comm, {.collective = Collective::alltoallv,
                                         .block = block,
                                         .in_place = call % 2 == 0,
                                         .entry = entry,
                                         .bound = coarse,
                                         .route = Route::either})
                                .traffic;
    const bool is_merged =
        traffic.accelerated_calls > 0 && traffic.last_algorithm == Algorithm::merged;
    REQUIRE_FALSE((is_merged && odd_one));
    merged += is_merged ? 1 : 0;
  }
  REQUIRE(merged >= 4);
}

TEST_CASE("A nonblocking Alltoallv in place keeps large and small blocks apart", "[merged]") {
  use_rule({.codec = Codec::lz4, .more = "collective = 'alltoallv'\nmin_pair_bytes = '16KiB'"});
  const Communicator comm = everyone();
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const auto block = [=](int from, int to) -> std::size_t {
      return random_bits(seed, std::min(from, to) * 6 + std::max(from, to)) % 3 == 0 ? 3000 : 1500;
    };
    check(comm, {.collective = Collective::alltoallv,
                 .block = block,
                 .in_place = true,
                 .entry = Entry::nonblocking,
                 .route = Route::either});
  }
}

TEST_CASE("A merged Alltoallv fills only a part of a larger room", "[merged]") {
  const Pretend machine({.nodes = {0, 0, 1, 0, 1, 2}});
  use_rule({.bound = {.range = 1e-4}});
  const Communicator comm = everyone();
  const auto sent = [](int from) { return from == 3 ? 0 : 100 * from + 200; };
  const auto spare = [](int from, int to) { return (from + to) % 2 * 5000; };
  const Traffic traffic =
      traffic_of([&] { check_room(comm, {.sent = sent, .spare = spare, .error = 6e-4}); });
  REQUIRE(traffic.last_algorithm == Algorithm::merged);
}

TEST_CASE("A block that overflows its room fails a merged call on that rank alone", "[nodes]") {
  const Pretend machine({.nodes = {0, 0, 0, 0, 1, 1, 1, 1}});
  use_rule({.codec = Codec::lz4});
  const Communicator comm = everyone();
  MPI_Comm_set_errhandler(comm.handle, MPI_ERRORS_RETURN);
  constexpr int count = 700;
  const std::vector<int> counts(8, count);
  std::vector<int> rooms = counts;
  if (comm.rank == 1) rooms[6] = 10;
  std::vector<int> offsets(8);
  for (int peer = 0; peer < 8; ++peer) offsets[peer] = peer * count;
  const std::vector<int> sent(std::size_t{8} * count, comm.rank);
  std::vector<int> received(sent.size(), -1);
  int error = MPI_SUCCESS;
  const Traffic traffic = traffic_of([&] {
    error = MPI_Alltoallv(sent.data(), counts.data(), offsets.data(), MPI_INT, received.data(),
                          rooms.data(), offsets.data(), MPI_INT, comm.handle);
  });
  if (comm.rank != 1) REQUIRE(traffic.last_algorithm == Algorithm::merged);
  MPI_Error_class(error, &error);
  REQUIRE(error == (comm.rank == 1 ? MPI_ERR_TRUNCATE : MPI_SUCCESS));
  for (int peer = 0; peer < 8; ++peer) REQUIRE(std::ranges::count(received, peer) == rooms[peer]);
  REQUIRE(
      check(comm, {.collective = Collective::alltoallv, .values = 300}).traffic.last_algorithm ==
      Algorithm::merged);
}

TEST_CASE("Small calls stop exchanging sizes soon after the last merged one", "[nodes]") {
  const Pretend machine({.nodes = {0, 0, 0, 0, 1, 1, 1, 1}});
  use_rule({.codec = Codec::lz4, .more = "min_link_bytes = '32KiB'"});
  const Communicator comm = everyone();
  set_up(comm);
  const auto messages_in = [&](int calls, std::size_t values, Route route) {
    const std::uint64_t before = library_messages();
    while (calls-- > 0) {
      perform(comm, {.collective = Collective::alltoallv,
                     .block = [=](int, int) { return values; },
                     .route = route});
    }
    return library_messages() - before;
  };
  messages_in(4, 600, Route::either);
  for (int round = 0; round < 15; ++round) {
    messages_in(1, 600, Route::accelerated);
    messages_in(3, 1, Route::native);
  }
  messages_in(1, 1, Route::native);
  // An exchange of sizes would be four messages in each call, and a rare comparison is three.
  REQUIRE(messages_in(20, 1, Route::native) <= 3);
}

TEST_CASE("A race may go through merged and other calls of changing sizes", "[nodes]") {
  const Pretend machine({.nodes = {0, 1, 0, 1, 0, 1, 0, 2}});
  use_policy("");
  const Communicator comm = everyone();
  set_up(comm);
  int merged = 0;
  for (std::uint64_t call = 0; call < 60; ++call) {
    const auto sent = [=](int from) {
      constexpr std::array sizes{5, 700, 700, 1500, 9000};
      return sizes.at(random_bits(call / 3, call % 7 == 0 ? from : 0) % sizes.size());
    };
    const auto spare = [=](int from, int to) {
      return int(random_bits(call, from * 8 + to) % 2) * 2000;
    };
    const Traffic traffic = traffic_of([&] { check_room(comm, {.sent = sent, .spare = spare}); });
    merged += traffic.accelerated_calls > 0 && traffic.last_algorithm == Algorithm::merged ? 1 : 0;
  }
  REQUIRE(merged > 0);
}

TEST_CASE("Blocks that a rule leaves out keep a call from being merged", "[merged]") {
  const Pretend machine({.nodes = {0, 0, 0, 1, 1, 1}});
  use_rule({.bound = coarse, .more = "min_pair_bytes = '4KiB'"});
  const Communicator comm = everyone();
  set_up(comm);
  const auto algorithm_with = [&](std::size_t odd_one) {
    Traffic traffic;
    for (int call = 0; call < 5; ++call) {
      const auto block = [=](int from, int to) { return from == 0 && to == 4 ? odd_one : 1000; };
      traffic = check(comm, {.collective = Collective::alltoallv,
                             .block = block,
                             .bound = coarse,
                             .route = Route::either})
                    .traffic;
    }
    REQUIRE(traffic.accelerated_calls == 1);
    return traffic.last_algorithm;
  };
  REQUIRE(algorithm_with(0) == Algorithm::merged);
  REQUIRE(algorithm_with(100) == Algorithm::direct);
}

TEST_CASE("Alltoallv works when only one pair of ranks has much to say", "[collectives]") {
  use_rule({.codec = Codec::lz4, .more = "min_bytes = '64KiB'"});
  const Communicator comm = everyone();
  set_up(comm);
  const bool both_ways = GENERATE(false, true);
  const std::size_t others = GENERATE(0, 3);
  const auto block = [&](int from, int to) {
    return (from == 1 && to == 6) || (both_ways && from == 6 && to == 1) ? 20000 : others;
  };
  check(comm, {.collective = Collective::alltoallv,
               .block = block,
               .in_place = both_ways,
               .route = comm.rank == 1 || comm.rank == 6 ? Route::accelerated : Route::native});
}

TEST_CASE("The two ranks of an Alltoallv pair may fall under different rules", "[collectives]") {
  use_policy(R"(
    version = 1
    [[rule]]
    min_bytes = "200KiB"
    algorithm = "native"
    [[rule]]
    min_bytes = "64KiB"
    abs_error = 0.05
    chunk_bytes = 8192
    [[rule]]
    min_bytes = "8KiB"
    codec = "raw"
    chunk_bytes = 1024)");
  const Communicator comm = everyone();
  for (int call = 0; call < 4; ++call)
    check(comm, {.values = 9000, .bound = coarse, .route = Route::either});
  const bool in_place = GENERATE(false, true);
  const auto block = [&](int from, int to) {
    return std::size_t(in_place ? from * to * 150 : from * from * 90 + to);
  };
  const Trial trial{.collective = Collective::alltoallv,
                    .block = block,
                    .in_place = in_place,
                    .bound = coarse,
                    .route = Route::either};
  REQUIRE(comm.sum(check(comm, trial).traffic.accelerated_calls) > 0);
}

TEST_CASE("Alltoallv mixes large, small and empty pairs", "[collectives]") {
  use_rule({.codec = Codec::quant, .bound = coarse, .more = "min_bytes = '64KiB'"});
  const Communicator comm = partition(GENERATE(8, 5));
  set_up(comm);
  std::uint64_t accelerated = 0;
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    const auto block = [&](int from, int to) {
      constexpr std::array<std::size_t, 5> sizes{0, 1, 1023, 1024, 6000};
      return sizes.at(random_bits(seed, std::uint64_t(from) * 8 + to) % sizes.size());
    };
    accelerated += check(comm, {.collective = Collective::alltoallv,
                                .block = block,
                                .scattered = seed % 2 == 0,
                                .bound = coarse,
                                .route = Route::either})
                       .traffic.accelerated_calls;
  }
  REQUIRE(comm.sum(accelerated) > 0);
}

TEST_CASE("Alltoallw transposes with a subarray for each rank", "[datatypes]") {
  use_rule({.bound = coarse});
  const Communicator comm = everyone();
  // A bound applies only if all of a sender's blocks are doubles.
  const bool mixed = GENERATE(false, true);
  constexpr int rows = 40;
  constexpr int columns = 50;
  const std::array shape{rows, columns * comm.size};
  const std::array part{rows, columns};
  const std::size_t bytes = sizeof(double) * rows * columns * std::size_t(comm.size);
  Buffer sent = generate(Data::smooth, Real::f64, bytes, std::uint64_t(comm.id));
  std::vector<Datatype> pieces;
  Side side{sent.data(), 0, MPI_DATATYPE_NULL, std::vector(std::size_t(comm.size), 1),
            std::vector(std::size_t(comm.size), 0)};
  for (int peer = 0; peer < comm.size; ++peer) {
    const std::array corner{0, columns * peer};
    pieces.emplace_back(MPI_Type_create_subarray, 2, shape.data(), part.data(), corner.data(),
                        MPI_ORDER_C, mixed && peer == comm.rank ? MPI_INT64_T : MPI_DOUBLE);
    side.types.push_back(pieces.back().get());
  }
  std::array results{Buffer(bytes), Buffer(bytes)};
  Arguments call{
      .collective = Collective::alltoallw, .send = side, .receive = side, .comm = comm.handle};
  const Traffic traffic = traffic_of([&] {
    for (const Entry entry : {Entry::native, Entry::plain}) {
      call.receive.buffer = results.at(std::size_t(entry)).data();
      invoke(call, entry);
    }
  });
  REQUIRE(traffic.accelerated_calls == 1);
  REQUIRE(difference(results[0], results[1], {Real::f64, coarse}) == "");
  REQUIRE((results[0] == results[1]) == mixed);
}

}  // namespace
}  // namespace venturi::test
