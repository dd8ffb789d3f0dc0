#include <cmath>

#include "compress/accuracy.h"
#include "test/catch.h"
#include "test/compress/fields.h"

namespace venturi::test {
namespace {

constexpr std::array bounds{Bound{0.013, 0}, Bound{0, 1e-3}, Bound{0.013, 1e-3}};

TEST_CASE("Snapping keeps the bound, in place or not, and a second time changes nothing") {
  Random random(11);
  for (int round = 0; round < 1000; ++round) {
    const Element element = floating_elements[random() % floating_elements.size()];
    const Field field = all_fields[random() % all_fields.size()];
    Bound bound = bounds[random() % bounds.size()];
    bound.absolute = std::ldexp(bound.absolute, static_cast<int>(random() % 60) - 30);
    CAPTURE(round, element, field, bound.absolute, bound.relative);
    Data values = make_field(field, element, random() % 2000, round);
    const Data once = snapped(element, bound, values);
    REQUIRE(compare(element, bound, values, once).violations == 0);
    REQUIRE(snapped(element, bound, once) == once);
    snap(element, bound, values, values);
    REQUIRE(values == once);
  }
}

TEST_CASE("Snapping moves values to the grid, and gives positive zeros") {
  const std::vector<float> values{-0.0F, -0.4F, 0.6F, -7.3F, 1e30F};
  const std::vector<float> expected{0, 0, 1, -7, 1e30F};
  CHECK(snapped(Element::f32, {0.52}, bytes_of(values)) == bytes_of(expected));
  CHECK(snapped(Element::f32, {}, bytes_of(values)) == bytes_of(values));
  CHECK(snapped(Element::int32, {0.52}, bytes_of(values)) == bytes_of(values));
}

TEST_CASE("Exact encoding loses no bit of any data") {
  for (const Codec codec : {Codec::automatic, Codec::zfp}) {
    for (const Element element : floating_elements) {
      for (const Field field : all_fields) {
        for (const Bound bound : bounds) {
          CAPTURE(codec, element, field, bound.absolute, bound.relative);
          // Half on the grid and half off it.
          Data values = make_field(field, element, 10000);
          snap(element, bound, Bytes(values).first(5000), Bytes(values).first(5000));
          REQUIRE_FALSE(round_trip({codec, element, bound, true}, values).lossy);
        }
      }
    }
  }
}

TEST_CASE("Snapped and decoded values encode exactly as well as they did with loss") {
  for (const Element element : floating_elements) {
    for (const Field field : {Field::smooth, Field::coast}) {
      for (const Bound bound : bounds) {
        CAPTURE(element, field, bound.absolute, bound.relative);
        const Data values = make_field(field, element, 40000);
        const Trip lossy = round_trip({Codec::quant, element, bound}, values);
        const Encoding exact{Codec::quant, element, bound, true};
        CHECK(round_trip(exact, lossy.decoded).ratio >= 0.99 * lossy.ratio);
        CHECK(round_trip(exact, snapped(element, bound, values)).ratio >= 0.99 * lossy.ratio);
      }
    }
  }
}

TEMPLATE_TEST_CASE("Sums of snapped values are exact and stay on the grid", "", float, double) {
  constexpr int ranks = 16;
  constexpr std::size_t count = 4096;
  const Element element = sizeof(TestType) == 4 ? Element::f32 : Element::f64;
  const Bound share{1.8 / ranks};
  const Encoding exact{Codec::automatic, element, share, true};
  std::vector<TestType> sum(count);
  std::vector<long double> true_sum(count);
  std::vector<long double> snapped_sum(count);
  for (int rank = 0; rank < ranks; ++rank) {
    const Data mine = make_field(Field::smooth, element, count * sizeof(TestType), rank);
    const auto values = values_of<TestType>(mine);
    const auto on_grid = values_of<TestType>(snapped(element, share, mine));
    for (std::size_t i = 0; i < count; ++i) {
      sum[i] += on_grid[i];
      snapped_sum[i] += on_grid[i];
      true_sum[i] += values[i];
    }
    const Trip hop = round_trip(exact, bytes_of(sum));
    REQUIRE(hop.ratio > 4);
    sum = values_of<TestType>(hop.decoded);
  }
  CHECK(std::equal(sum.begin(), sum.end(), snapped_sum.begin()));
  CHECK(
      std::equal(sum.begin(), sum.end(), true_sum.begin(),
                 [](long double got, long double truth) { return std::abs(got - truth) <= 1.8; }));
}

}  // namespace
}  // namespace venturi::test
