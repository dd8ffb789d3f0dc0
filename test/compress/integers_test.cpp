// Integers that programs keep among their reals.
#include <cmath>

#include "compress/element.h"
#include "compress/frame.h"
#include "test/catch.h"
#include "test/compress/fields.h"

namespace venturi::test {
namespace {

/// How many of the words `first`, `first + distance` and so on arrived with other bits.
int changed(Element element, const Data& chunk, const Trip& trip, std::size_t first,
            std::size_t distance) {
  const std::size_t size = word_bytes_of(element);
  int count = 0;
  for (std::size_t at = first * size; at < chunk.size(); at += distance * size) {
    count += std::memcmp(&chunk[at], &trip.decoded[at], size) == 0 ? 0 : 1;
  }
  return count;
}

TEST_CASE("Records keep their integers under every bound and codec") {
  const Bound bound = GENERATE(Bound{1e-4}, Bound{0.49}, Bound{3}, Bound{0, 1e-2}, Bound{0.3, 1e-2},
                               Bound{.range = 1e-7}, Bound{.range = 0.1}, Bound{0, 1e-2, 1e-3});
  for (const Codec codec : {Codec::quant, Codec::zfp}) {
    for (const Element element : floating_elements) {
      CAPTURE(codec, element, bound.absolute, bound.relative, bound.range);
      const Data chunk = make_field(Field::records, element, 20000);
      const Trip trip = round_trip({codec, element, bound}, chunk);
      CHECK(changed(element, chunk, trip, 1, 4) == 0);
      if (is_single(element)) continue;
      CHECK(changed(element, chunk, trip, 0, 4) == 0);
      if (trip.lossy) CHECK(changed(element, chunk, trip, 0, 1) > 500);
      // Seven digits of the reals take nearly as much room as all of them.
      if (codec == Codec::quant && bound.range != 1e-7) CHECK((trip.lossy && trip.ratio > 1.6));
    }
  }
}

TEST_CASE("A lone integer survives at any place in a block") {
  const auto [bound, scale] =
      GENERATE(std::pair{Bound{1e-4}, 1.0}, std::pair{Bound{0.1}, 1e9},
               std::pair{Bound{.range = 1e-7}, 1e15}, std::pair{Bound{0.4, 1e-3}, 1e3},
               std::pair{Bound{3}, 1e6}, std::pair{Bound{4}, 1e6}, std::pair{Bound{1e12}, 1e18},
               std::pair{Bound{0, 0.3}, 1e9});
  const double integer = GENERATE(1.0, -3.0, 0x1p31 + 1, 1 - 0x1p48, 0x1p-1074, -0x1.Fp-1023);
  const Data reals = scaled(make_field(Field::rough, Element::f64, 2048), scale);
  for (std::size_t place = 32; place < 64; ++place) {
    CAPTURE(scale, integer, place);
    Data chunk = reals;
    store_as(&chunk[place * sizeof(double)], integer);
    const Trip trip = round_trip({Codec::quant, Element::f64, bound}, chunk);
    REQUIRE(trip.lossy);
    REQUIRE(changed(Element::f64, chunk, trip, place, chunk.size()) == 0);
  }
}

TEST_CASE("A lone subnormal float survives at any place in a block") {
  const Bound bound = GENERATE(Bound{1e-4}, Bound{.range = 1e-4});
  for (std::size_t place = 32; place < 64; ++place) {
    Data chunk = make_field(Field::rough, Element::f32, 1024);
    store_as(&chunk[place * sizeof(float)], place % 2 == 0 ? 0x1p-149F : -0x1.Fp-127F);
    const Trip trip = round_trip({Codec::quant, Element::f32, bound}, chunk);
    REQUIRE(trip.lossy);
    REQUIRE(changed(Element::f32, chunk, trip, place, chunk.size()) == 0);
  }
}

TEST_CASE("Small integers that are stored bit for bit cost only their own bytes") {
  std::vector<double> values = values_of<double>(make_field(Field::rough, Element::f64, 65536));
  for (std::uint64_t i = 1; i < values.size(); i += 4) values[i] = std::bit_cast<double>(i);
  // 14.25 bits for three values in four, 16 for the fourth, and one of mask for each.
  CHECK(round_trip({Codec::quant, Element::f64, {.range = 1e-4}}, bytes_of(values)).ratio > 3.9);
}

TEST_CASE("Identifiers arrive exactly, and leave the coordinates their digits") {
  const Codec codec = GENERATE(Codec::quant, Codec::zfp);
  const Bound bound = GENERATE(Bound{.range = 1e-4}, Bound{1e-4}, Bound{0, 1e-4});
  const double first = GENERATE(1.0, 0x1p31 + 1, 0x1p48 - 1023, -0x1p48);
  CAPTURE(codec, bound.absolute, bound.relative, first);
  std::vector<double> sent = values_of<double>(make_field(Field::rough, Element::f64, 32768));
  for (std::size_t row = 0; row < 1024; ++row) sent[4 * row + 3] = first + double(row);
  const Trip trip = round_trip({codec, Element::f64, bound}, bytes_of(sent));
  CHECK(trip.lossy);
  if (codec == Codec::quant) CHECK(trip.ratio > (bound.absolute > 0 ? 1.15 : 2));
  const std::vector<double> got = values_of<double>(trip.decoded);
  for (std::size_t i = 0; i < sent.size(); ++i) {
    REQUIRE(std::abs(got[i] - sent[i]) <= (i % 4 == 3 ? 0 : 1e-4));
  }
}

TEST_CASE("Data that is all whole numbers shrinks without loss") {
  const Bound bound = GENERATE(Bound{.range = 0.1}, Bound{30}, Bound{0, 0.1});
  const Data chunk = make_field(Field::whole, Element::f64, 32768);
  const Trip trip = round_trip({Codec::quant, Element::f64, bound}, chunk);
  CHECK(trip.decoded == chunk);
  CHECK(trip.ratio > 9);
}

TEST_CASE("Many whole numbers get a grid that has them on it") {
  const Bound bound = GENERATE(Bound{0.1}, Bound{.range = 1e-3});
  std::vector<double> values = values_of<double>(make_field(Field::rough, Element::f64, 65536));
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = i % 3 == 0 ? std::round(2000 * values[i]) : 2000 * values[i];
  }
  const Trip trip = round_trip({Codec::quant, Element::f64, bound}, bytes_of(values));
  CHECK(changed(Element::f64, bytes_of(values), trip, 0, 3) == 0);
  CHECK(trip.ratio > 4);
}

}  // namespace
}  // namespace venturi::test
