#include "algorithms/engine/engine.h"

#include <atomic>

#include <cmath>
#include <cstring>
#include <functional>
#include <future>

#include "algorithms/engine/size_exchange.h"
#include "test/algorithms/local_network.h"
#include "test/algorithms/scenarios.h"
#include "test/catch.h"
#include "test/span_stream.h"

namespace venturi {
namespace {

using Values = std::vector<double>;
constexpr int most_ranks = 8;

/// A rank's input at an index.
using Source = std::function<double(int rank, std::size_t index)>;

// Eighths, so that sums are exact in any order.
double eighths(int rank, std::size_t index) {
  return static_cast<double>(index * 7 % 8191) / 8 + rank;
}

struct Setup {
  Encoding encoding{Codec::automatic, Element::f64};
  int threads = 1;
  bool in_place = false;
  std::size_t shared_memory = 0;
  Source source = eighths;
  Op op = Op::sum;
};

struct Result {
  std::vector<Values> outputs;
  Tally total;
};

Values input_of(const Shapes& shapes, const Setup& setup, int rank) {
  Values values(shapes.input_bytes(rank) / sizeof(double));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = setup.source(rank, i);
  return values;
}

Values expected_on(const Shapes& shapes, const Setup& setup, int rank) {
  const Shape& shape = shapes.of(rank);
  Values expected;
  const auto append = [&](int source, ByteRange range) {
    const Values input = input_of(shapes, setup, source);
    const auto part = std::span(input).subspan(range.offset / 8, range.bytes / 8);
    expected.insert(expected.end(), part.begin(), part.end());
  };
  const std::uint64_t bytes = shapes.output_bytes(rank);
  if (bytes == 0) return expected;
  const Collective collective = shape.collective;
  if (is_direct(collective)) {
    std::vector<Values> inputs(shape.group->size());
    for (int source = 0; source < shape.group->size(); ++source) {
      inputs[source] = input_of(shapes, setup, source);
    }
    for (std::uint64_t offset = 0; offset < bytes; offset += 8) {
      const Origin origin = shapes.origin(rank, offset);
      expected.push_back(inputs.at(origin.rank).at(origin.offset / 8));
    }
  } else if (collective == Collective::bcast) {
    append(shape.root, {0, bytes});
  } else if (gathers_to_all(collective)) {
    for (const int source : (shape.remote != nullptr ? shape.remote : shape.group)->ranks()) {
      append(source, {0, shapes.input_bytes(source)});
    }
  } else {
    const bool whole = has_one_vector(collective);
    for (int source = 0; source < shape.group->size(); ++source) {
      append(source, whole ? ByteRange{0, shape.bytes} : shape.blocks[rank]);
    }
  }
  for (std::size_t i = bytes / 8; i < expected.size(); ++i) {
    double& result = expected[i % (bytes / 8)];
    result = setup.op == Op::sum   ? result + expected[i]
             : setup.op == Op::max ? std::max(result, expected[i])
                                   : std::min(result, expected[i]);
  }
  expected.resize(bytes / 8);
  return expected;
}

Scratch& scratch_of(int rank) {
  static std::array<Scratch, most_ranks> scratches;
  return scratches.at(rank);
}

Result run_on_threads(const Shapes& shapes, const Setup& setup) {
  const Scenario& scenario = shapes.scenario();
  const Reduction reduction{setup.op, Scalar::f64, kernel_for(setup.op, Scalar::f64)};
  LocalNetwork network(scenario.ranks());
  std::vector<std::byte> shared(setup.shared_memory);
  Result result{std::vector<Values>(scenario.ranks())};

  const auto run_rank = [&](int rank) {
    Values input = input_of(shapes, setup, rank);
    Values& output = result.outputs[rank];
    output = setup.in_place ? input : Values(shapes.output_bytes(rank) / 8, -1);
    const SpanStream in(setup.in_place ? output : input, rank % 3 != 1);
    const SpanStream out(output, rank % 4 != 2);
    LocalNetwork::Port port(network, rank);
    SharedSlots slots(shared, 0);
    const Work work{&in,
                    &out,
                    setup.in_place,
                    setup.encoding,
                    is_reduction(scenario.collective) ? &reduction : nullptr,
                    setup.threads};
    const Tally tally = run_plan(shapes.plan(rank), work, port, slots, scratch_of(rank));
    output.resize(shapes.output_bytes(rank) / 8);
    return tally;
  };
  std::vector<std::future<Tally>> ranks;
  ranks.reserve(scenario.ranks());
  for (int rank = 0; rank < scenario.ranks(); ++rank) {
    ranks.push_back(std::async(std::launch::async, run_rank, rank));
  }
  for (auto& rank : ranks) {
    const Tally tally = rank.get();
    result.total.raw_bytes += tally.raw_bytes;
    result.total.wire_bytes += tally.wire_bytes;
    result.total.shared_bytes += tally.shared_bytes;
    result.total.missed_chunks += tally.missed_chunks;
  }
  return result;
}

double largest_error(const Values& actual, const Values& expected, bool relative) {
  REQUIRE(actual.size() == expected.size());
  double largest = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double error = std::abs(actual[i] - expected[i]);
    if (error != 0) largest = std::max(largest, relative ? error / expected[i] : error);
  }
  return largest;
}

TEST_CASE("the engine runs every schedule within its bound, with the same bits on all ranks") {
  constexpr std::array bounds{Bound{}, Bound{}, Bound{0.7, 0}, Bound{0, 0.01}};
  constexpr std::array codecs{Codec::automatic, Codec::automatic, Codec::raw, Codec::lz4,
                              Codec::zfp};
  Tally all;
  int lossy_calls = 0;
  for (unsigned seed = 0; seed < 250; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const Scenario scenario = random_scenario(random, most_ranks, 5000);
    const Collective collective = scenario.collective;
    const Shapes shapes(scenario);
    Setup setup{{codecs.at(below(random, codecs.size())), Element::f64,
                 bounds.at(below(random, bounds.size()))}};
    setup.in_place = seed % 2 == 0 && (collective == Collective::alltoall ||
                                       collective == Collective::reduce_scatter);
    setup.shared_memory = below(random, 3) * (3 * SharedSlots::slot_bytes);
    const Result result = run_on_threads(shapes, setup);

    const Bound bound = setup.encoding.bound;
    const bool one_result = collective == Collective::bcast ||
                            collective == Collective::allreduce ||
                            (gathers_to_all(collective) && scenario.first_group == 0);
    for (int rank = 0; rank < scenario.ranks(); ++rank) {
      const Values& output = result.outputs[rank];
      const double error =
          largest_error(output, expected_on(shapes, setup, rank), bound.relative > 0);
      REQUIRE(error <= bound.absolute + bound.relative);
      lossy_calls += error > 0 ? 1 : 0;
      const Values& last = result.outputs.back();
      if (one_result && !output.empty() && !last.empty()) REQUIRE((output == last));
    }
    all.raw_bytes += result.total.raw_bytes;
    all.wire_bytes += result.total.wire_bytes;
    all.shared_bytes += result.total.shared_bytes;

    if (seed % 3 == 0) {
      // Neither threads nor the lack of shared slots may change a bit.
      setup.threads = 3;
      setup.shared_memory = 0;
      const Result unshared = run_on_threads(shapes, setup);
      REQUIRE((unshared.outputs == result.outputs));
      if (result.total.shared_bytes > 0) REQUIRE(unshared.total.missed_chunks > 0);
    }
  }
  CHECK(lossy_calls > 100);
  CHECK(all.wire_bytes < all.raw_bytes * 3 / 4);
  CHECK(all.shared_bytes > 0);
}

TEST_CASE("a fill value survives a reduction, though it is rare and lies close to the data") {
  Scenario scenario{Collective::allreduce, Algorithm::ring, 0, {0, 1, 2, 3, 4, 5, 6}};
  scenario.blocks.assign(7, 80'000);
  const Shapes shapes(scenario);
  constexpr std::size_t distance = 7001;
  const Setup setup{.encoding = {Codec::automatic, Element::f64, {2.5, 0}},
                    .source =
                        [](int rank, std::size_t i) {
                          if (i % distance == 0) return rank == 3 ? -0.3 : 0;
                          return eighths(rank, i);
                        },
                    .op = GENERATE(Op::sum, Op::min)};
  const Values output = run_on_threads(shapes, setup).outputs[0];
  CHECK(largest_error(output, expected_on(shapes, setup, 0), false) > 0);
  CHECK(output.at(0) == -0.3);
  CHECK(output.at(distance) == -0.3);
}

/// Rough, in (-1, 1).
double noise(int rank, std::size_t index) {
  std::uint64_t bits = (index * most_ranks + rank + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 31) * 0xBF58476D1CE4E5B9;
  return static_cast<double>((bits ^ bits >> 29) >> 11) * 0x1p-52 - 1;
}

/// Checks each result against the scales of the ranks that it came from; counts those that moved.
int check_range_bound(const Shapes& shapes, const Setup& setup, const Values& scales,
                      const Result& result) {
  const Setup of_scales{.source = [&](int rank, std::size_t) { return scales[rank]; },
                        .op = Op::max};
  int moved = 0;
  int violations = 0;
  for (int rank = 0; rank < shapes.scenario().ranks(); ++rank) {
    const Values expected = expected_on(shapes, setup, rank);
    const Values largest = expected_on(shapes, of_scales, rank);
    REQUIRE(result.outputs[rank].size() == expected.size());
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const double error = std::abs(result.outputs[rank][i] - expected[i]);
      violations += error <= setup.encoding.bound.range * largest[i] ? 0 : 1;
      moved += error > 0 ? 1 : 0;
    }
  }
  REQUIRE(violations == 0);
  return moved;
}

double wire_share(const Result& result) {
  return static_cast<double>(result.total.wire_bytes) / static_cast<double>(result.total.raw_bytes);
}

TEST_CASE("every schedule keeps a range bound among ranks of very different scales") {
  constexpr std::array ops{Op::sum, Op::sum, Op::min, Op::max};
  int lossy_calls = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const Scenario scenario = random_scenario(random, most_ranks, 3000);
    const Shapes shapes(scenario);
    Values scales(scenario.ranks());
    for (double& scale : scales) scale = seed % 4 == 0 ? 1 : std::pow(1e6, below(random, 4) - 2);
    // Values near their scale make a sum as much larger than its terms as it can be.
    const double offset = seed % 2 == 0 ? 0.9 : 0;
    Setup setup{.encoding = {seed % 5 == 0 ? Codec::zfp : Codec::automatic,
                             Element::f64,
                             {seed % 7 == 0 ? 1e-3 : 0, 0, 1e-6}},
                .source =
                    [&](int rank, std::size_t i) {
                      return scales[rank] * (offset + (1 - offset) * noise(rank, i));
                    },
                .op = ops.at(below(random, ops.size()))};
    const Result result = run_on_threads(shapes, setup);
    lossy_calls += check_range_bound(shapes, setup, scales, result) > 0 ? 1 : 0;
    if (scenario.collective == Collective::allreduce ||
        (gathers_to_all(scenario.collective) && scenario.first_group == 0)) {
      for (const Values& output : result.outputs) REQUIRE((output == result.outputs[0]));
    }
    if (seed % 3 == 0) {
      setup.threads = 3;
      setup.shared_memory = 3 * SharedSlots::slot_bytes;
      REQUIRE((run_on_threads(shapes, setup).outputs == result.outputs));
    }
  }
  CHECK(lossy_calls > 120);
}

TEST_CASE("a merged Alltoall keeps each sender's range bound, in place too") {
  for (unsigned seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Scenario scenario = random_merging_scenario(random, most_ranks);
    scenario.blocks.assign(scenario.nodes.size(), std::uint64_t{8} * (100 + below(random, 1500)));
    scenario.chunk_bytes = seed % 3 == 0 ? 0 : 4096;
    const Shapes shapes(scenario);
    REQUIRE(shapes.of(0).algorithm == Algorithm::merged);
    Values scales(scenario.ranks());
    for (double& scale : scales) scale = std::pow(1e6, below(random, 4) - 2);
    const Setup setup{
        .encoding = {Codec::automatic, Element::f64, {.range = 1e-6}},
        .threads = 1 + below(random, 2),
        .in_place = seed % 2 == 0,
        .shared_memory = below(random, 3) * (3 * SharedSlots::slot_bytes),
        .source = [&](int rank, std::size_t i) { return scales[rank] * noise(rank, i); }};
    const Result result = run_on_threads(shapes, setup);
    CHECK(check_range_bound(shapes, setup, scales, result) > 0);
    CHECK(wire_share(result) < 0.5);
  }
}

TEST_CASE("a merged Alltoall that needs several rounds is right in place") {
  Scenario scenario{Collective::alltoall, Algorithm::merged, 0, {0, 1, 0, 2, 0}};
  scenario.blocks.assign(5, 700'008);
  const Shapes shapes(scenario);
  REQUIRE(shapes.plan(0).phase_count() == 6);
  const Setup setup{.encoding = {Codec::raw}, .in_place = true, .source = noise};
  const Result result = run_on_threads(shapes, setup);
  for (int rank = 0; rank < scenario.ranks(); ++rank) {
    REQUIRE((result.outputs[rank] == expected_on(shapes, setup, rank)));
  }
}

TEST_CASE("blocks of any sizes are merged, once the ranks have exchanged those") {
  std::atomic<std::uint64_t> attached_bytes = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const Scenario scenario = random_merging_scenario(random, most_ranks);
    const Group group(scenario.nodes);
    const int ranks = group.size();
    const bool in_place = seed % 3 == 0;
    std::vector counts(ranks, std::vector<std::size_t>(ranks));
    for (int from = 0; from < ranks; ++from) {
      for (int to = 0; to < ranks; ++to) {
        const bool silent = below(random, 3) == 0 || (seed % 5 == 1 && from == 1);
        counts[from][to] = silent ? 0 : below(random, 1500);
        if (in_place && to < from) counts[from][to] = counts[to][from];
      }
    }
    // One large block makes for several rounds.
    counts[0][0] = seed % 2 == 0 ? staging_bytes / staged_for_node(group.widest_node(), 8) : 1;
    const std::size_t spare = in_place ? 0 : 3;

    LocalNetwork network(ranks);
    const auto run_rank = [&](int rank) {
      Values input;
      Values expected;
      for (int peer = 0; peer < ranks; ++peer) {
        for (std::size_t i = 0; i < counts[rank][peer]; ++i)
          input.push_back(eighths(rank, i + peer));
        for (std::size_t i = 0; i < counts[peer][rank]; ++i) {
          expected.push_back(eighths(peer, i + rank));
        }
        expected.insert(expected.end(), spare, -1);
      }
      LocalNetwork::Port port(network, rank);
      Values output = in_place ? input : Values(expected.size(), -1);
      const SpanStream in(in_place ? output : input, rank % 3 != 1);
      const Encoding encoding{rank % 2 == 0 ? Codec::automatic : Codec::raw, Element::f64};
      // Each rank chooses alone whether its short messages go with their sizes.
      const Attachment attachment{&in, encoding, (seed + rank) % 4 * 8192};
      Tally attached;
      const auto sizes = std::make_shared<const BlockSizes>(exchange_sizes(
          group, rank,
          {Blocks(ranks, [&](int to) { return 8 * counts[rank][to]; }),
           Blocks(ranks, [&](int from) { return 8 * (counts[from][rank] + spare); })},
          attachment, port, scratch_of(rank), attached));
      attached_bytes += attached.raw_bytes;
      const Plan plan = make_plan({.collective = Collective::alltoallv,
                                   .algorithm = Algorithm::merged,
                                   .chunk_bytes = 8192,
                                   .group = &group,
                                   .bytes = sizes->all.largest,
                                   .sizes = sizes},
                                  rank);
      const SpanStream out(output, rank % 4 != 2);
      SharedSlots slots;
      run_plan(plan, {&in, &out, in_place, encoding}, port, slots, scratch_of(rank));
      return std::pair(output == expected && !sizes->overflows(), sizes->all);
    };
    std::vector<std::future<std::pair<bool, SizeSummary>>> results;
    results.reserve(ranks);
    for (int rank = 0; rank < ranks; ++rank) {
      results.push_back(std::async(std::launch::async, run_rank, rank));
    }

    SizeSummary summary;
    std::uint64_t pairs = 0;
    for (int pair = 0; pair < ranks * ranks; ++pair) {
      const std::uint64_t bytes = 8 * counts[pair / ranks][pair % ranks];
      summary.largest = std::max(summary.largest, bytes);
      if (scenario.nodes[pair / ranks] == scenario.nodes[pair % ranks]) continue;
      if (bytes > 0) summary.smallest = std::min(summary.smallest, bytes);
      summary.mean += bytes;
      ++pairs;
    }
    summary.mean /= pairs;
    for (auto& result : results) REQUIRE((result.get() == std::pair(true, summary)));
  }
  REQUIRE(attached_bytes > 0);
}

TEST_CASE("fill values that cancel in a sum do not loosen its range bound") {
  const std::vector<int> nodes =
      GENERATE(std::vector{0, 1, 2, 3, 4}, std::vector{0, 0, 0, 0, 1, 1, 1, 1});
  Scenario scenario{Collective::allreduce, Algorithm::ring, 0, nodes};
  scenario.blocks.assign(nodes.size(), 16'000);
  const Shapes shapes(scenario);
  const auto ranks = static_cast<std::size_t>(scenario.ranks());
  const Setup setup{
      .encoding = {Codec::automatic, Element::f64, {.range = 1e-6}},
      .source = [&](int rank, std::size_t i) {
        if (i % 20 != 0) return noise(rank, i);
        // Every pair of ranks takes its turn.
        const std::size_t place = (rank + i / 20) % ranks;
        return place == 0 ? 3e20 : place == 1 + i / 20 / ranks % (ranks - 1) ? -2.5e20 : 0;
      }};
  const Result result = run_on_threads(shapes, setup);
  CHECK(check_range_bound(shapes, setup, Values(ranks, 1), result) > 0);
  CHECK(wire_share(result) < 0.5);
}

TEST_CASE("the result of an Allreduce spends what its partial results have left of the bound") {
  const Algorithm algorithm =
      GENERATE(Algorithm::direct, Algorithm::ring, Algorithm::doubling, Algorithm::tree);
  Scenario scenario{Collective::allreduce, algorithm, 0, {0, 1, 2, 3, 4}};
  scenario.blocks.assign(scenario.nodes.size(), 40'000);
  const Shapes shapes(scenario);
  // The error of a sum in which so many ranks hold rough values, and the others quarters.
  const auto error_with = [&](int rough_ranks) {
    const Setup setup{.encoding = {Codec::automatic, Element::f64, {.absolute = 1.0625}},
                      .source = [=](int rank, std::size_t i) {
                        const double value = 1000 * noise(rank, i);
                        return rank < rough_ranks ? value : std::floor(value) + 0.25;
                      }};
    return largest_error(run_on_threads(shapes, setup).outputs[0], expected_on(shapes, setup, 0),
                         false);
  };
  CHECK(error_with(0) == 0.75);
  for (const int rough_ranks : {1, 3, 5}) {
    const double error = error_with(rough_ranks);
    CHECK(error > 0.75);
    CHECK(error <= 1.0625);
  }
}

TEST_CASE("ranks with tiny values do not spoil the ratio under a range bound") {
  const std::vector<int> nodes =
      GENERATE(std::vector{0, 1}, std::vector{0, 1, 2, 3, 4}, std::vector{0, 0, 0, 0, 1, 1, 1, 1});
  const auto [collective, algorithm, most] =
      GENERATE(std::tuple{Collective::allreduce, Algorithm::ring, 0.35},
               std::tuple{Collective::reduce, Algorithm::tree, 0.35},
               std::tuple{Collective::allgather, Algorithm::doubling, 0.5});
  const double tiny = GENERATE(1.0, 1e-12);
  CAPTURE(nodes, collective, tiny);
  Scenario scenario{collective, algorithm, 0, nodes};
  scenario.blocks.assign(nodes.size(), 40'000);
  const Shapes shapes(scenario);
  Values scales(nodes.size(), tiny);
  scales.back() = 1;
  const Setup setup{
      .encoding = {Codec::automatic, Element::f64, {.range = 1e-5}},
      .source = [&](int rank, std::size_t i) { return scales[rank] * noise(rank, i); }};
  const Result result = run_on_threads(shapes, setup);
  check_range_bound(shapes, setup, scales, result);
  CHECK(wire_share(result) < most);
}

}  // namespace
}  // namespace venturi
