#include <cmath>

#include "compress/accuracy.h"
#include "test/catch.h"
#include "test/compress/fields.h"

namespace venturi::test {
namespace {

constexpr std::array bounds{Bound{0.013, 0}, Bound{0, 1e-3}, Bound{0.013, 1e-3}};

TEST_CASE("Snapping keeps the bound, in place or not, however often it is done") {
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
    REQUIRE(compare(element, bound, values, snapped(element, bound, once)).violations == 0);
    snap(element, bound, values, values);
    REQUIRE(values == once);
  }
}

TEST_CASE("Snapping moves all but the extremes to the grid, and gives positive zeros") {
  const std::vector<float> values{-0.0F, -0.4F, 0.6F, -7.3F, -9.3F, 1e30F};
  const std::vector<float> expected{0, 0, 1, -7, -9.3F, 1e30F};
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

TEST_CASE("Snapped and decoded values encode exactly, and about as well as they did with loss") {
  for (const Element element : floating_elements) {
    for (const Field field : {Field::smooth, Field::coast}) {
      for (const Bound bound : bounds) {
        CAPTURE(element, field, bound.absolute, bound.relative);
        const Data values = make_field(field, element, 40000);
        const Trip lossy = round_trip({Codec::quant, element, bound}, values);
        const Encoding exact{Codec::quant, element, bound, true};
        // The two extremes are now escapes, each of which may interrupt a run of fill values.
        const std::size_t most = lossy.frame.size() * 101 / 100 + 200;
        CHECK(round_trip(exact, lossy.decoded).ratio >= double(values.size()) / double(most));
        CHECK(round_trip(exact, snapped(element, bound, values)).ratio >=
              double(values.size()) / double(most));
      }
    }
  }
}

TEST_CASE("A maximum that is snapped on every rank moves only once") {
  constexpr std::size_t count = 4096;
  const Bound bound = GENERATE(from_range(bounds));
  std::vector<float> exact(count, -HUGE_VALF);
  std::vector<float> partial = exact;
  for (int rank = 0; rank < 16; ++rank) {
    const auto own =
        values_of<float>(make_field(Field::rough, Element::f32, count * sizeof(float), rank));
    for (std::size_t i = 0; i < count; ++i) {
      exact[i] = std::max(exact[i], own[i]);
      partial[i] = std::max(partial[i], own[i]);
    }
    const Trip hop = round_trip({Codec::automatic, Element::f32, bound, true},
                                snapped(Element::f32, bound, bytes_of(partial)));
    REQUIRE(hop.ratio > 1.8);
    partial = values_of<float>(hop.decoded);
  }
  CHECK(compare(Element::f32, bound, bytes_of(exact), bytes_of(partial)).violations == 0);
}

}  // namespace
}  // namespace venturi::test
