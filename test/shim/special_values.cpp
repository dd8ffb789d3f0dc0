// Values that break codecs, and floating-point settings that break arithmetic.
#include <bit>
#include <cfenv>
#include <cfloat>
#include <cmath>

#include "test/catch.h"
#include "test/shim/fixture/job.h"
#include "test/shim/fixture/stand_in.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

TEST_CASE("NaN, infinities, fill values and zeros arrive exactly", "[values]") {
  const TestRule rule = GENERATE(TestRule{Algorithm::ring, Codec::lz4},
                                 TestRule{Algorithm::ring, Codec::quant, coarse},
                                 TestRule{Algorithm::doubling, Codec::quant, coarse},
                                 TestRule{Algorithm::ring, Codec::zfp, coarse});
  INFO(rule.toml());
  use_rule(rule);
  const Communicator comm = everyone();
  for (const Collective collective : collectives) {
    for (MPI_Datatype scalar : {MPI_FLOAT, MPI_DOUBLE}) {
      check(comm, {.collective = collective,
                   .scalar = scalar,
                   .values = 3000,
                   .data = Data::special,
                   .bound = rule.bound});
    }
  }
}

TEST_CASE("Any bits keep any bound, and cost no more than their headers", "[values]") {
  const TestRule rule = GENERATE(
      TestRule{.codec = Codec::lz4}, TestRule{.bound = {.absolute = 1e-30}},
      TestRule{.bound = {.absolute = 1e30}}, TestRule{.bound = {.relative = 1e-3}},
      TestRule{.bound = {.absolute = 1, .relative = 0.1}}, TestRule{{}, Codec::zfp, {1e-3}});
  INFO(rule.toml());
  use_rule(rule);
  const Communicator comm = everyone();
  for (const Collective collective : data_movers) {
    for (MPI_Datatype scalar : {MPI_FLOAT, MPI_DOUBLE}) {
      const Trial trial{
          .collective = collective, .scalar = scalar, .data = Data::noise, .bound = rule.bound};
      const Traffic traffic = check(comm, trial).traffic;
      REQUIRE(comm.sum(traffic.wire_bytes) <= comm.sum(traffic.raw_bytes) * 102 / 100);
    }
  }
}

TEST_CASE("Values that zfp gets wrong keep their bound", "[values]") {
  const Bound bound{.absolute = GENERATE(1e-33, 1e-3, 1e37)};
  use_rule({.codec = GENERATE(Codec::zfp, Codec::quant), .bound = bound});
  const Communicator comm = everyone();
  const std::vector<std::vector<float>> patterns{{NAN},           {1, 2, INFINITY, 4},
                                                 {1e7F, 0.1F},    {9.97e36F, 280, 281, 282},
                                                 {0, 1.3F, 0, 0}, {1e-30F},
                                                 {FLT_MAX}};
  for (const std::vector<float>& pattern : patterns) {
    for (const std::size_t count : {pattern.size(), std::size_t{1024}}) {
      std::vector<float> values(count);
      for (std::size_t i = 0; i < count; ++i) values[i] = pattern[i % pattern.size()];
      check(comm, {.scalar = MPI_FLOAT,
                   .values = count,
                   .contribution = to_buffer(values),
                   .bound = bound});
    }
  }
}

TEST_CASE("Zeros cost little more than headers", "[values]") {
  use_rule({.codec = Codec::lz4, .chunk_bytes = 0});
  const Communicator comm = everyone();
  for (const Collective collective : data_movers) {
    const Traffic traffic =
        check(comm, {.collective = collective, .values = 20000, .data = Data::zeros}).traffic;
    REQUIRE(comm.sum(traffic.wire_bytes) < comm.sum(traffic.raw_bytes) / 100);
  }
}

TEST_CASE("A bound applies only to the types and codecs that the rule allows", "[values]") {
  const bool lossless_codec = GENERATE(false, true);
  use_rule({.codec = lossless_codec ? Codec::lz4 : Codec::quant,
            .bound = coarse,
            .more = "lossy_types = 'float'"});
  const Communicator comm = everyone();
  for (const Collective collective : {Collective::allgather, Collective::allreduce}) {
    check(comm, {.collective = collective, .scalar = MPI_DOUBLE});
    check(comm, {.collective = collective, .scalar = MPI_C_DOUBLE_COMPLEX});
    REQUIRE(check(comm, {.collective = collective, .scalar = MPI_FLOAT, .bound = coarse}).changed ==
            !lossless_codec);
  }
}

/// A call with blocks of `block` values, to which this rank gives `value_at(0)` and so on.
template <class T>
Trial trial_of(const Communicator& comm, Collective collective, std::size_t block,
               const std::function<double(std::size_t)>& value_at) {
  std::size_t blocks = is_neighbourhood(collective) ? comm.destinations.size() : comm.peers;
  if (traits(collective).sends == BlockCount::one) blocks = 1;
  std::vector<T> values(blocks * block);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = T(value_at(i));
  return {.collective = collective,
          .scalar = std::is_same_v<T, float> ? MPI_FLOAT : MPI_DOUBLE,
          .block = [block](int, int) { return block; },
          .contribution = to_buffer(values)};
}

/// From 0.6 to 1, with all its digits.
double rough(int rank, std::size_t i) {
  return 0.6 + 0.4 * double(random_bits(std::uint64_t(rank), i)) * 0x1p-64;
}

TEST_CASE("A range bound follows each sender's own scale", "[values]") {
  constexpr Bound bound{.range = 1e-3};
  const TestRule rule = GENERATE_COPY(TestRule{Algorithm::ring, Codec::automatic, bound},
                                      TestRule{Algorithm::doubling, Codec::quant, bound},
                                      TestRule{Algorithm::tree, Codec::zfp, bound});
  INFO(rule.toml());
  use_rule(rule);
  const Communicator comm = everyone();
  const auto value_at = [&](std::size_t i) {
    return rough(comm.rank, i) * std::pow(1e12, comm.rank % 3 - 1);
  };
  for (const Collective collective : collectives) {
    for (Trial trial : {trial_of<float>(comm, collective, 1500, value_at),
                        trial_of<double>(comm, collective, 1500, value_at)}) {
      // Every value, and every sum, is above half its scale.
      trial.bound = {.relative = 2 * bound.range};
      const Outcome outcome = check(comm, trial);
      CAPTURE(name(collective));
      REQUIRE(comm.sum(outcome.changed) > 0);
      REQUIRE(comm.sum(outcome.traffic.wire_bytes) < comm.sum(outcome.traffic.raw_bytes) * 2 / 3);
    }
  }
}

TEST_CASE("Integers among reals arrive exactly", "[values]") {
  const TestRule rule = GENERATE(TestRule{Algorithm::ring, Codec::quant, {.range = 1e-4}},
                                 TestRule{Algorithm::doubling, Codec::quant, {.range = 1e-4}},
                                 TestRule{Algorithm::doubling, Codec::quant, {.absolute = 0.49}},
                                 TestRule{Algorithm::ring, Codec::zfp, {.range = 1e-4}});
  INFO(rule.toml());
  use_rule(rule);
  const Communicator comm = everyone();
  // A record has a whole number, an integer stored bit for bit, and reals.
  constexpr std::size_t record = 8;
  const auto value_at = [&](std::size_t i) {
    if (i % record == 0) return largest_kept_whole_number - double(i) / record * 7919;
    return i % record == 1 ? std::bit_cast<double>(i) : 1e6 * rough(comm.rank, i);
  };
  for (const Collective collective : data_movers) {
    CAPTURE(name(collective));
    Trial trial = trial_of<double>(comm, collective, 200 * record, value_at);
    const auto ours = from_buffer<std::uint64_t>(perform(comm, trial).values);
    trial.entry = Entry::native;
    trial.route = Route::native;
    const auto native = from_buffer<std::uint64_t>(perform(comm, trial).values);
    std::uint64_t changed_integers = 0;
    std::uint64_t changed_reals = 0;
    for (std::size_t i = 0; i < native.size(); ++i) {
      if (ours.at(i) != native[i]) ++(i % record < 2 ? changed_integers : changed_reals);
    }
    REQUIRE(comm.sum(changed_integers) == 0);
    REQUIRE(comm.sum(changed_reals) > 0);
  }
}

/// Fill values at both ends, a common one and one that a chunk has at most once, and identifiers.
template <class T>
void check_marks(const Communicator& comm, Collective collective, MPI_Op op) {
  CAPTURE(name(collective), sizeof(T), op == MPI_SUM);
  Trial trial = trial_of<T>(comm, collective, 2400, [&](std::size_t i) {
    if (i % 50 < 9) return -999.9;
    if (i % 1200 == 611) return 7777.7;
    return sizeof(T) == 8 && i % 8 == 3 ? 0x1p46 + double(i) : rough(comm.rank, i);
  });
  trial.op = op;
  const auto ours = from_buffer<T>(perform(comm, trial).values);
  trial.entry = Entry::native;
  trial.route = Route::native;
  const auto native = from_buffer<T>(perform(comm, trial).values);
  std::uint64_t changed = 0;
  std::uint64_t damaged = 0;
  for (std::size_t i = 0; i < native.size(); ++i) {
    const double error = std::abs(ours.at(i) - native[i]);
    changed += error > 1e-6 ? 1 : 0;
    damaged += error <= (std::abs(native[i]) > 100 ? 0 : 3e-3) ? 0 : 1;
  }
  REQUIRE(comm.sum(damaged) == 0);
  REQUIRE(comm.sum(changed) > 0);
}

TEST_CASE("Fill values and identifiers arrive exactly, and set no scale", "[values]") {
  const TestRule rule = GENERATE(TestRule{Algorithm::ring, Codec::quant, {.range = 1e-3}},
                                 TestRule{Algorithm::doubling, Codec::quant, {.absolute = 1e-3}},
                                 TestRule{Algorithm::tree, Codec::quant, {.relative = 1e-3}},
                                 TestRule{Algorithm::doubling, Codec::zfp, {.range = 1e-3}});
  INFO(rule.toml());
  use_rule(rule);
  const Pretend machine({.nodes = GENERATE(std::vector<int>{}, std::vector{0, 1, 0})});
  const Communicator comm = everyone();
  for (const Collective collective : collectives) {
    check_marks<float>(comm, collective, MPI_SUM);
    check_marks<double>(comm, collective, MPI_SUM);
  }
  check_marks<double>(comm, Collective::allreduce, MPI_MAX);
  check_marks<float>(comm, Collective::reduce, MPI_MIN);
}

TEST_CASE("A sum takes its scale from any rank of a node, but from no fill value", "[values]") {
  use_rule({.bound = {.range = 1e-3}});
  const Pretend machine({.nodes = {0, 0, 1}});
  const Communicator comm = everyone();
  const int owner = GENERATE(0, 1);
  // Each rank has its own mask, so that partial results mix fill values and data.
  Trial trial = trial_of<double>(comm, Collective::reduce, 6000, [&](std::size_t i) {
    if (i % 90 == std::size_t(comm.rank) || i % 90 == 7) return -999.9;
    return comm.rank == owner ? rough(comm.rank, i) : 0;
  });
  trial.root = 2;
  trial.bound = {.absolute = 1e-3};
  const Traffic traffic = check(comm, trial).traffic;
  REQUIRE(comm.sum(traffic.wire_bytes) < comm.sum(traffic.raw_bytes) / 2);
}

TEST_CASE("A time step in a call under 1 KiB arrives exactly, whatever the rule", "[values]") {
  use_rule({.bound = coarse});
  const Communicator comm = everyone();
  const auto time_step = [](std::size_t i) { return 1e-5 * double(i + 1); };
  constexpr std::size_t kibibyte = 1024 / sizeof(double);
  for (const Collective collective : collectives) {
    for (const std::size_t block : {std::size_t{1}, (kibibyte - 1) / std::size_t(comm.size)}) {
      check(comm, trial_of<double>(comm, collective, block, time_step));
    }
  }
  for (const Collective collective : {Collective::bcast, Collective::allreduce}) {
    check(comm, trial_of<double>(comm, collective, kibibyte - 1, time_step));
    Trial bounded = trial_of<double>(comm, collective, kibibyte, time_step);
    bounded.bound = coarse;
    REQUIRE(comm.sum(check(comm, bounded).changed) > 0);
  }
}

/// Traps, rounding upwards and, on x86-64, flushing to zero, as a program might set them.
void make_environment_hostile() {
  std::fenv_t environment;
  std::feclearexcept(FE_ALL_EXCEPT);
  std::fesetround(FE_UPWARD);
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  std::fegetenv(&environment);
#ifdef __x86_64__
  constexpr unsigned flush_subnormals = 0x8040;
  environment.__mxcsr |= flush_subnormals;
#endif
  std::fesetenv(&environment);
}

/// The settings, and the flags that MPI's own timers do not raise.
std::array<int, 4> floating_point_state() {
  const volatile float smallest = FLT_MIN;
  const std::array state{std::fegetround(), fegetexcept(),
                         std::fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW)};
  return {state[0], state[1], state[2], int(smallest / 2 == 0)};
}

TEST_CASE("The program's floating-point settings change nothing, and are kept", "[values]") {
  const TestRule rule = GENERATE(TestRule{.codec = Codec::quant, .bound = coarse},
                                 TestRule{.codec = Codec::quant, .bound = {.relative = 1e-3}},
                                 TestRule{.codec = Codec::quant, .bound = {.range = 1e-3}},
                                 TestRule{.codec = Codec::zfp, .bound = coarse});
  const Collective collective = GENERATE(Collective::allgather, Collective::allreduce);
  CAPTURE(rule.toml(), name(collective));
  use_rule(rule);
  constexpr int count = 3000;
  std::vector<float> input =
      from_buffer<float>(generate(Data::special, Real::f32, count * sizeof(float), 0));
  input[2] = 1e-41F;
  const auto result = [&](bool hostile) {
    const Communicator comm = everyone();
    Buffer output(input.size() * sizeof(float) * std::size_t(comm.size));
    const Arguments call{.collective = collective,
                         .send = {input.data(), count, MPI_FLOAT},
                         .receive = {output.data(), count, MPI_FLOAT},
                         .comm = comm.handle};
    std::feclearexcept(FE_ALL_EXCEPT);
    if (hostile) make_environment_hostile();
    const std::array before = floating_point_state();
    const Traffic traffic = traffic_of([&] { invoke(call, Entry::plain); });
    const std::array after = floating_point_state();
    std::fesetenv(FE_DFL_ENV);
    REQUIRE(after == before);
    REQUIRE(traffic.accelerated_calls == 1);
    return output;
  };
  const Buffer calm = result(false);
  REQUIRE(difference(calm, result(world_rank() % 3 != 1), {.real = Real::f32}) == "");
}

TEST_CASE("Ranks agree on a subnormal bound, though it counts as zero on some", "[values]") {
  use_policy("version = 1\n[[rule]]\nabs_error = 1e-310\n");
  const Communicator comm = everyone();
  std::vector<double> values(1 << 13);
  constexpr int calls = 60;
  const Traffic traffic = traffic_of([&] {
    if (comm.rank == 1) make_environment_hostile();
    for (int call = 0; call < calls; ++call) {
      MPI_Bcast(values.data(), int(values.size()), MPI_DOUBLE, 0, comm.handle);
    }
    std::fesetenv(FE_DFL_ENV);
  });
  REQUIRE(traffic.accelerated_calls == calls);
}

TEST_CASE("Extremes of subnormal numbers that count as zero", "[subnormal-workload]") {
  const Communicator comm = everyone();
  std::vector<std::uint64_t> input(3000);
  for (std::size_t i = 0; i < input.size(); ++i) input[i] = random_bits(comm.id, i) >> 20;
  std::vector<std::uint64_t> output(input.size());
  const Traffic traffic = traffic_of([&] {
    make_environment_hostile();
    for (MPI_Op op : {MPI_MIN, MPI_MAX}) {
      MPI_Allreduce(input.data(), output.data(), int(input.size()), MPI_DOUBLE, op, comm.handle);
    }
    std::fesetenv(FE_DFL_ENV);
  });
  REQUIRE(traffic.accelerated_calls == 2);
}

TEST_CASE("Integers in doubles that native MPI gets wrong", "[corrupt-integers-workload]") {
  const Communicator comm = everyone();
  const Pretend fault({.corrupt_bcast = comm.rank == 1});
  perform(comm, trial_of<double>(comm, Collective::bcast, 100000,
                                 [](std::size_t i) { return std::bit_cast<double>(i + 1000); }));
}

TEST_CASE("Marks in every kind of call", "[marks-workload]") {
  const Communicator comm = everyone();
  for (const Collective collective :
       {Collective::bcast, Collective::alltoall, Collective::allreduce}) {
    check_marks<double>(comm, collective, MPI_SUM);
  }
}

TEST_CASE("Verify mode agrees with the codecs on fill values and identifiers", "[jobs]") {
  const Variables variables{"VENTURI_MODE=verify", "VENTURI_RANKS_AS_NODES=true",
                            "VENTURI_MIN_BYTES=0", "VENTURI_RANGE_ERROR=1e-3"};
  Job job;
  job.start({variables, variables}, "[marks-workload]");
  const bool succeeded = job.succeeded();
  CAPTURE(job.read("stderr"), job.output());
  REQUIRE(succeeded);
}

TEST_CASE("Verify mode knows which subnormal numbers may differ", "[jobs]") {
  const bool moved = GENERATE(false, true);
  const Variables variables{"VENTURI_MODE=verify", "VENTURI_MIN_NODES=1", "VENTURI_MIN_BYTES=0",
                            moved ? "VENTURI_ABS_ERROR=0.05" : "VENTURI_RANGE_ERROR=1e-4"};
  Job job;
  job.start({variables, variables}, moved ? "[corrupt-integers-workload]" : "[subnormal-workload]");
  const bool succeeded = job.succeeded();
  CAPTURE(job.read("stderr"), job.output());
  REQUIRE(succeeded == !moved);
  REQUIRE((job.count("a promise is broken") > 0) == moved);
}

}  // namespace
}  // namespace venturi::test
