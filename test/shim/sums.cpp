// Floating sums on 2 to 16 ranks, against sums in long double.
#include <unistd.h>

#include <cmath>
#include <limits>

#include "test/catch.h"
#include "test/shim/fixture/stand_in.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

constexpr std::size_t summands = 2048;

/// Value `i` of a rank's vector.
using Summand = std::function<double(int rank, std::size_t i)>;

/// Requires the rule's bound on top of summation rounding, and returns the result.
template <class T>
Buffer check_sum(const Communicator& comm, Collective collective, Bound bound,
                 const Summand& summand) {
  const bool scatters = collective == Collective::reduce_scatter_block;
  const std::size_t block = scatters ? summands / std::size_t(comm.size) : summands;
  std::vector<T> input(scatters ? block * std::size_t(comm.size) : block);
  for (std::size_t i = 0; i < input.size(); ++i) input[i] = T(summand(comm.rank, i));
  const Outcome outcome =
      perform(comm, {.collective = collective,
                     .scalar = std::is_same_v<T, float> ? MPI_FLOAT : MPI_DOUBLE,
                     .values = block,
                     .contribution = to_buffer(input),
                     .root = comm.size - 1});
  if (collective == Collective::allreduce) REQUIRE(comm.all_equal(fingerprint(outcome.values)));

  const std::vector<T> sums = from_buffer<T>(outcome.values);
  double largest = 0;
  for (const double value : input) largest = std::max(largest, std::abs(value));
  PMPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, comm.handle);
  // The ranks of an Allreduce hold the same bits, so each judges a share of them.
  const bool shared = collective == Collective::allreduce;
  const auto step = std::size_t(shared ? comm.size : 1);
  for (auto i = std::size_t(shared ? comm.rank : 0); i < sums.size(); i += step) {
    long double exact = 0;
    long double magnitudes = 0;
    for (int rank = 0; rank < comm.size; ++rank) {
      const T value = T(summand(rank, i + (scatters ? block * std::size_t(comm.rank) : 0)));
      exact += value;
      magnitudes += std::abs(value);
    }
    long double allowed = bound.allows_loss() ? std::numeric_limits<double>::infinity() : 0;
    if (bound.absolute > 0) allowed = bound.absolute;
    if (bound.range > 0) allowed = std::min<long double>(allowed, bound.range * largest);
    if (bound.relative > 0) allowed = std::min(allowed, bound.relative * magnitudes);
    allowed += magnitudes * (comm.size - 1) * std::numeric_limits<T>::epsilon() / 2;
    if (!(std::abs(sums[i] - exact) <= allowed)) {
      FAIL(name(collective) << " on " << comm.size << " ranks: sum " << i << " is off by "
                            << sums[i] - exact << ", and " << allowed << " is allowed");
    }
  }
  return outcome.values;
}

/// All ranks hold the same value, so each errs the same way, and the values creep through the
/// steps of any grid, so that some lie just short of half a step.
double lined_up(int /*rank*/, std::size_t i) { return 1 + double(i) * 0.000173; }

/// Of both signs and many magnitudes, so that the order of a sum shows in its bits.
double ragged(int rank, std::size_t i) {
  const std::uint64_t bits = random_bits(std::uint64_t(rank), i);
  return std::ldexp(double(bits % 2000003) / 1000003 - 1, int(bits >> 60) - 8);
}

TEST_CASE("A sum keeps its bound when all errors point one way", "[sums]") {
  const int ranks = GENERATE(16, 14, 13, 12, 11, 10, 9, 8);
  const Algorithm algorithm = GENERATE(Algorithm::ring, Algorithm::doubling);
  const Bound bound{.absolute = ranks % 2 == 0 ? 0.25 : 0.1};
  use_rule({algorithm, ranks % 3 == 0 ? Codec::automatic : Codec::quant, bound});
  const Communicator comm = partition(ranks);
  const Traffic traffic = traffic_of([&] {
    check_sum<float>(comm, Collective::allreduce, bound, lined_up);
    check_sum<double>(comm, Collective::reduce, bound, lined_up);
    check_sum<double>(comm, Collective::reduce_scatter_block, bound, lined_up);
  });
  REQUIRE(comm.sum(traffic.wire_bytes) < comm.sum(traffic.raw_bytes) / 2);
}

TEST_CASE("A sum keeps every kind of bound with every codec and node shape", "[sums]") {
  const TestRule rule =
      GENERATE(TestRule{Algorithm::ring, Codec::zfp, {.absolute = 0.1}},
               TestRule{Algorithm::doubling, Codec::zfp, {.absolute = 0.1}},
               TestRule{Algorithm::ring, Codec::quant, {.absolute = 1e-12}},
               TestRule{Algorithm::ring, Codec::quant, {.relative = 1e-3}},
               TestRule{Algorithm::doubling, Codec::quant, {.relative = 1e-3}},
               TestRule{Algorithm::ring, Codec::quant, {.absolute = 0.01, .relative = 1e-2}});
  INFO(rule.toml());
  use_rule(rule);
  const Pretend machine(
      {.nodes = GENERATE(std::vector<int>{},
                         std::vector{0, 1, 2, 3, 4, 0, 1, 2, 3, 0, 1, 2, 0, 1, 0, 0})});
  const Communicator comm = everyone();
  check_sum<float>(comm, Collective::allreduce, rule.bound, lined_up);
  check_sum<double>(comm, Collective::allreduce, rule.bound, ragged);
  check_sum<double>(comm, Collective::reduce, rule.bound, lined_up);
}

TEST_CASE("A sum keeps a range bound at the scale of its largest term", "[sums]") {
  constexpr Bound bound{.range = 0x1p-6};
  use_rule({GENERATE(Algorithm::ring, Algorithm::doubling), Codec::automatic, bound});
  const Pretend machine(
      {.nodes = GENERATE(std::vector<int>{},
                         std::vector{0, 1, 2, 3, 4, 0, 1, 2, 3, 0, 1, 2, 0, 1, 0, 0})});
  const Communicator comm = everyone();
  const auto unequal = [](int rank, std::size_t i) {
    return ragged(rank, i) * (rank % 5 == 2 ? 1e6 : 1e-6);
  };
  const Traffic traffic = traffic_of([&] {
    check_sum<float>(comm, Collective::allreduce, bound, lined_up);
    check_sum<double>(comm, Collective::reduce, bound, lined_up);
    check_sum<double>(comm, Collective::allreduce, bound, unequal);
    check_sum<double>(comm, Collective::reduce_scatter_block, bound, unequal);
  });
  REQUIRE(comm.sum(traffic.wire_bytes) < comm.sum(traffic.raw_bytes) / 2);
}

TEST_CASE("A sum whose integers would overflow is an ordinary sum", "[sums]") {
  use_rule({GENERATE(Algorithm::ring, Algorithm::doubling), Codec::quant, coarse});
  const Communicator comm = everyone();
  const auto growing = [](int rank, std::size_t i) {
    return std::ldexp(1 + double(i % 32) / 37 + rank / 101.0, int(i / 32));
  };
  check_sum<float>(comm, Collective::allreduce, coarse, growing);
  check_sum<double>(comm, Collective::allreduce, coarse, growing);
}

TEST_CASE("A sum has the same bits however late some ranks are", "[sums]") {
  const Bound bound = GENERATE(Bound{}, Bound{.absolute = 1e-7}, Bound{.range = 1e-4});
  use_rule({GENERATE(Algorithm::ring, Algorithm::doubling), Codec::automatic, bound});
  const Pretend machine({.nodes = {0, 0, 0, 0, 1, 1, 1, 2, 2, 3, 4, 4, 4, 5, 5, 6}});
  const Communicator comm = partition(9);
  for (const Collective collective : {Collective::reduce, Collective::allreduce}) {
    const Buffer first = check_sum<float>(comm, collective, bound, ragged);
    for (const int late : {0, 1, 2}) {
      if (comm.rank % 3 == late) usleep(5000);
      REQUIRE(difference(first, check_sum<float>(comm, collective, bound, ragged)) == "");
    }
  }
}

}  // namespace
}  // namespace venturi::test
