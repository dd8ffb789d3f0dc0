// Values that break codecs, and floating-point settings that break arithmetic.
#include <cfenv>
#include <cfloat>
#include <cmath>

#include "test/catch.h"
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

}  // namespace
}  // namespace venturi::test
