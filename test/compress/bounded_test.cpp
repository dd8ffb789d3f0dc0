#include <algorithm>
#include <cfloat>
#include <cmath>

#include "compress/accuracy.h"
#include "test/catch.h"
#include "test/compress/fields.h"

namespace venturi::test {
namespace {

Trip bounded_trip(const Encoding& encoding, const Data& chunk, std::size_t misalign = 0) {
  Trip trip = round_trip(encoding, chunk, misalign);
  REQUIRE(compare(encoding.element, encoding.bound, chunk, trip.decoded).violations == 0);
  return trip;
}

double ratio_of(const std::vector<float>& values, Bound bound, Element element = Element::f32) {
  return bounded_trip({Codec::quant, element, bound}, bytes_of(values)).ratio;
}

std::vector<float> smooth_floats() {
  return values_of<float>(make_field(Field::smooth, Element::f32, usual_chunk_bytes));
}

TEST_CASE("The bound holds for any data, bound, size and alignment") {
  const auto [codec, rounds, format] = GENERATE(std::tuple{Codec::quant, 4000, Format::packed},
                                                std::tuple{Codec::zfp, 600, Format::zfp});
  Random random(7);
  const auto magnitude = [&](int lowest, int highest) {
    return std::pow(10.0, std::uniform_real_distribution<double>(lowest, highest)(random));
  };
  int lossy_frames = 0;
  for (int round = 0; round < rounds; ++round) {
    const Element element = floating_elements[random() % floating_elements.size()];
    const Field field = all_fields[random() % all_fields.size()];
    Bound bound{round % 2 == 0 ? magnitude(-45, 40) : magnitude(-14, 3), magnitude(-17, 1)};
    if (round % 3 == 0) bound.relative = 0;
    if (round % 3 == 1) bound.absolute = 0;
    if (round % 5 < 2) bound.range = magnitude(-12, 1);
    if (round % 5 == 0) bound = {.range = bound.range};
    const std::size_t bytes = random() % (round % 8 == 0 ? 40000 : 3000);
    CAPTURE(codec, round, element, field, bound.absolute, bound.relative, bound.range, bytes);
    const Trip trip =
        bounded_trip({codec, element, bound}, make_field(field, element, bytes, round), round % 9);
    if (trip.lossy && format_of(trip) == format) ++lossy_frames;
  }
  CHECK(lossy_frames > rounds / 4);
}

TEST_CASE("The bound holds at the ends of the range of double") {
  const double extreme = GENERATE(DBL_TRUE_MIN, DBL_MIN / 2, DBL_MIN, 0x1p-127, 0x1.1p-127, 1e-300,
                                  double{FLT_MAX}, 1e300, DBL_MAX, HUGE_VAL);
  for (const Codec codec : {Codec::quant, Codec::zfp}) {
    for (const Element element : {Element::f32, Element::f64}) {
      for (const Field field : {Field::special, Field::noise, Field::wide}) {
        for (const Bound bound : {Bound{extreme, 0}, Bound{0, extreme}, Bound{extreme, 0.01},
                                  Bound{.range = extreme}}) {
          CAPTURE(codec, element, field, bound.absolute, bound.relative);
          bounded_trip({codec, element, bound}, make_field(field, element, 4096));
        }
      }
    }
  }
}

TEST_CASE("Rounding does not carry a value past the bound") {
  // Each bound is half a step, or the next double below; the values lie around the midpoints.
  for (int eighths = 8; eighths < 16; ++eighths) {
    const double half_step = eighths / 16.0;
    std::vector<float> values;
    for (int midpoint = -2001; midpoint < 2000; midpoint += 2) {
      const auto value = static_cast<float>(midpoint * half_step);
      values.insert(values.end(), {std::nextafter(value, -FLT_MAX), value, value, value,
                                   std::nextafter(value, FLT_MAX)});
    }
    CHECK(ratio_of(values, {half_step}) > 3);
    CHECK(ratio_of(values, {std::nextafter(half_step, 0.0)}) > 3);
    // Here the largest values are too large to be rounded unchecked.
    for (int bits = 10; bits < 24; ++bits) {
      CHECK(ratio_of(values, {half_step + std::ldexp(half_step, -bits)}) > 3);
    }
  }
}

TEST_CASE("Values that zfp alone gets wrong arrive within the bound") {
  using Case = std::pair<std::vector<float>, double>;
  const auto [values, tolerance] =
      GENERATE(Case{{NAN}, 1e-3}, Case{{1, 2, INFINITY, 4}, 1e-3}, Case{{1e7F, 0.1F}, 1e-3},
               Case{{9.97e36F, 280, 281, 282}, 1e-3}, Case{{0, 1.3F, 0, 0}, 1e-3},
               Case{{1e-30F}, 1e-33}, Case{{FLT_MAX}, 1e37});
  for (const Codec codec : {Codec::zfp, Codec::quant}) {
    CAPTURE(codec, values);
    const Encoding encoding{codec, Element::f32, {tolerance}};
    bounded_trip(encoding, bytes_of(values));
    // Among zeros, so that the chunk shrinks and the codec really runs.
    std::vector<float> padded = values;
    padded.resize(1024);
    const Trip trip = bounded_trip(encoding, bytes_of(padded));
    CHECK(format_of(trip) == (codec == Codec::zfp ? Format::zfp : Format::packed));
    for (const float value : values_of<float>(trip.decoded)) REQUIRE_FALSE(std::signbit(value));
  }
}

TEST_CASE("Fill values arrive exactly and cost about a bit each") {
  const Bound bound = GENERATE(Bound{0.01, 0}, Bound{0.01, 1e-3}, Bound{0, 1e-4});
  const Data coast = make_field(Field::coast, Element::f32, usual_chunk_bytes);
  const Trip trip = bounded_trip({Codec::quant, Element::f32, bound}, coast);
  CHECK(trip.ratio > ratio_of(smooth_floats(), bound));
  const auto fills = [](const Data& data) {
    const auto values = values_of<float>(data);
    return std::count(values.begin(), values.end(), -1e34F);
  };
  CHECK(fills(coast) > 10000);
  CHECK(fills(trip.decoded) == fills(coast));
}

TEST_CASE("Runs of one value collapse") {
  const float repeated = GENERATE(0.0F, 3.14159F, -1e34F, INFINITY, std::nanf("0x1234"));
  const Bound bound = GENERATE(Bound{0.01, 0}, Bound{0.01, 1e-3});
  std::vector<float> values(usual_chunk_bytes / sizeof(float), repeated);
  values.front() = 1;
  values.back() = 2;
  CHECK(ratio_of(values, bound) > 100);
}

TEST_CASE("An outlier leaves its neighbours compressed") {
  const float outlier = GENERATE(1e30F, NAN, 70000.0F);
  std::vector<float> values = smooth_floats();
  const double undisturbed = ratio_of(values, {0.01});
  for (std::size_t i = 500; i < values.size(); i += 1000) values[i] = outlier;
  CHECK(ratio_of(values, {0.01}) > 0.85 * undisturbed);
}

TEST_CASE("Complex numbers are predicted part by part, even if they are sent as reals") {
  std::vector<float> values = smooth_floats();
  for (std::size_t i = 1; i < values.size(); i += 2) values[i] -= 5000;
  CHECK(ratio_of(values, {0.01}, Element::c32) > 3.5);
  CHECK(ratio_of(values, {0.01}, Element::f32) > 3.5);
}

TEST_CASE("Rough values are packed without differences") {
  // Codes from -128 to 127 take 8 bits, and their differences 9.
  std::vector<float> values =
      values_of<float>(make_field(Field::rough, Element::f32, usual_chunk_bytes));
  for (float& value : values) value *= 127;
  CHECK(ratio_of(values, {0.5}) > 32 / 8.3);
  for (float& value : values) value *= 0.75F;
  CHECK(ratio_of(values, {0.375}) > 32 / 8.3);
}

TEST_CASE("Doubles compress under a bound whose integers need more than 32 bits") {
  const Trip trip = bounded_trip({Codec::quant, Element::f64, {1e-11}},
                                 make_field(Field::smooth, Element::f64, usual_chunk_bytes));
  CHECK(trip.lossy);
  CHECK(trip.ratio > 1.65);
}

TEST_CASE("A relative bound compresses data of any scale alike") {
  const float scale = GENERATE(1e-30F, 1.0F, -1e30F);
  std::vector<float> values = smooth_floats();
  for (float& value : values) value *= scale;
  CHECK(ratio_of(values, {0, 1e-3}) > 7);
}

TEST_CASE("A relative bound above one half counts as one half") {
  const Data data = make_field(Field::wide, Element::f32, 8192);
  for (const Codec codec : {Codec::quant, Codec::zfp}) {
    const Trip trip = round_trip({codec, Element::f32, {0, 100}}, data);
    CHECK(trip.lossy);
    CHECK(compare(Element::f32, {0, 0.5}, data, trip.decoded).violations == 0);
  }
}

TEST_CASE("A bound finer than the data falls back to lossless encoding") {
  const double bound = GENERATE(1e-3, 1e-12, 1e-60);
  const Trip trip = round_trip({Codec::automatic, Element::f32, {bound}},
                               make_field(Field::whole, Element::f32, usual_chunk_bytes));
  CHECK_FALSE(trip.lossy);
  CHECK(trip.ratio > 4.5);
}

TEST_CASE("Whole numbers under a finer bound lose nothing, and take no more room than without it") {
  const Element element = GENERATE(Element::f32, Element::f64);
  const Data chunk = make_field(Field::whole, element, usual_chunk_bytes);
  const Trip trip = bounded_trip({.element = element, .bound = {GENERATE(0.5, 0.45, 0.01)}}, chunk);
  CHECK_FALSE(trip.lossy);
  CHECK(trip.ratio == round_trip({.element = element}, chunk).ratio);
}

TEST_CASE("A rough patch among whole numbers is rounded, wherever it lies") {
  const std::vector<float> rough = smooth_floats();
  for (std::size_t start = 0; start + 1000 <= rough.size(); start += 1000) {
    auto values = values_of<float>(make_field(Field::whole, Element::f32, usual_chunk_bytes));
    std::copy_n(&rough[start], 1000, &values[start]);
    REQUIRE(bounded_trip({.element = Element::f32, .bound = {0.4}}, bytes_of(values)).lossy);
  }
}

TEST_CASE("A frame counts itself among the roundings only if it is lossy") {
  const auto roundings_after = [](Field field) {
    const Encoding encoding{.element = Element::f32, .bound = {0.1}, .roundings = 2};
    return roundings_of(bounded_trip(encoding, make_field(field, Element::f32, 4096)).frame);
  };
  CHECK(roundings_after(Field::smooth) == 3);
  CHECK(roundings_after(Field::whole) == 2);
}

TEST_CASE("A bound applies to neither integers nor lz4") {
  const Data data = make_field(Field::smooth, Element::f32, 8192);
  for (const Codec codec : {Codec::automatic, Codec::quant, Codec::zfp}) {
    CHECK_FALSE(round_trip({codec, Element::int32, {1}}, data).lossy);
  }
  CHECK_FALSE(round_trip({Codec::lz4, Element::f32, {1}}, data).lossy);
  CHECK(round_trip({Codec::raw, Element::f32, {1}}, data).frame.empty());
}

}  // namespace
}  // namespace venturi::test
