#include "algorithms/engine/engine.h"

#include <cmath>
#include <cstring>
#include <future>

#include "test/algorithms/local_network.h"
#include "test/algorithms/scenarios.h"
#include "test/catch.h"

namespace venturi {
namespace {

using Values = std::vector<double>;
constexpr int most_ranks = 7;

class VectorStream final : public Stream {
 public:
  VectorStream(Values& values, bool contiguous)
      : bytes_(std::as_writable_bytes(std::span(values))), contiguous_(contiguous) {}

  [[nodiscard]] std::byte* direct(std::uint64_t offset, std::size_t /*bytes*/) const override {
    return contiguous_ ? &bytes_[offset] : nullptr;
  }
  void read(std::uint64_t offset, Bytes into) const override {
    std::memcpy(into.data(), &bytes_[offset], into.size());
  }
  void write(std::uint64_t offset, ConstBytes from) const override {
    std::memcpy(&bytes_[offset], from.data(), from.size());
  }

 private:
  Bytes bytes_;
  bool contiguous_;
};

struct Setup {
  Encoding encoding{Codec::automatic, Element::f64};
  int threads = 1;
  bool in_place = false;
  std::size_t shared_memory = 0;
};

struct Result {
  std::vector<Values> outputs;
  Tally total;
};

// Eighths, so that sums are exact in any order.
Values input_of(const Shapes& shapes, int rank) {
  Values values(shapes.input_bytes(rank) / sizeof(double));
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<double>(i * 7 % 8191) / 8 + rank;
  return values;
}

Values expected_on(const Shapes& shapes, int rank) {
  const Shape& shape = shapes.of(rank);
  Values expected;
  const auto append = [&](int source, ByteRange range) {
    const Values input = input_of(shapes, source);
    const auto part = std::span(input).subspan(range.offset / 8, range.bytes / 8);
    expected.insert(expected.end(), part.begin(), part.end());
  };
  const std::uint64_t bytes = shapes.output_bytes(rank);
  if (bytes == 0) return expected;
  const Collective collective = shape.collective;
  if (is_direct(collective)) {
    std::vector<Values> inputs(shape.group->size());
    for (int source = 0; source < shape.group->size(); ++source) {
      inputs[source] = input_of(shapes, source);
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
  for (std::size_t i = bytes / 8; i < expected.size(); ++i)
    expected[i % (bytes / 8)] += expected[i];
  expected.resize(bytes / 8);
  return expected;
}

Result run_on_threads(const Shapes& shapes, const Setup& setup) {
  static std::array<Scratch, most_ranks> scratches;
  const Scenario& scenario = shapes.scenario();
  const Reduction sum{Op::sum, Scalar::f64, kernel_for(Op::sum, Scalar::f64)};
  LocalNetwork network(scenario.ranks());
  std::vector<std::byte> shared(setup.shared_memory);
  Result result{std::vector<Values>(scenario.ranks())};

  const auto run_rank = [&](int rank) {
    Values input = input_of(shapes, rank);
    Values& output = result.outputs[rank];
    output = setup.in_place ? input : Values(shapes.output_bytes(rank) / 8, -1);
    const VectorStream in(setup.in_place ? output : input, rank % 3 != 1);
    const VectorStream out(output, rank % 4 != 2);
    LocalNetwork::Port port(network, rank);
    SharedSlots slots(shared, 0);
    const Work work{&in,
                    &out,
                    setup.in_place,
                    setup.encoding,
                    is_reduction(scenario.collective) ? &sum : nullptr,
                    setup.threads};
    const Tally tally = run_plan(shapes.plan(rank), work, port, slots, scratches.at(rank));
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
      const double error = largest_error(output, expected_on(shapes, rank), bound.relative > 0);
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
      REQUIRE((run_on_threads(shapes, setup).outputs == result.outputs));
    }
  }
  CHECK(lossy_calls > 100);
  CHECK(all.wire_bytes < all.raw_bytes * 3 / 4);
  CHECK(all.shared_bytes > 0);
}

TEST_CASE("a bounded sum adds integers, so its order changes no bit") {
  Scenario scenario{Collective::allreduce, Algorithm::ring, 0, {0, 1, 2, 3, 4, 5, 6}};
  scenario.blocks.assign(7, 80'000);
  const Setup setup{{Codec::automatic, Element::f64, {2.5, 0}}};
  const Result on_ring = run_on_threads(Shapes(scenario), setup);
  CHECK(largest_error(on_ring.outputs[0], expected_on(Shapes(scenario), 0), false) > 0);
  scenario.algorithm = Algorithm::tree;
  CHECK((run_on_threads(Shapes(scenario), setup).outputs == on_ring.outputs));
}

}  // namespace
}  // namespace venturi
