#include <cmath>

#include "compress/accuracy.h"
#include "compress/frame.h"
#include "test/catch.h"
#include "test/compress/fields.h"

namespace venturi::test {
namespace {

Trip checked_trip(Codec codec, Bound bound, const Data& doubles) {
  Trip trip = round_trip({codec, Element::f64, bound}, doubles);
  REQUIRE(trip.lossy);
  REQUIRE(compare(Element::f64, bound, doubles, trip.decoded).violations == 0);
  return trip;
}

Data rough_doubles(std::uint64_t seed = 1) {
  return make_field(Field::rough, Element::f64, usual_chunk_bytes / 4, seed);
}

TEMPLATE_TEST_CASE("The scale is found at any place, size and alignment", "", float, double) {
  using Limits = std::numeric_limits<TestType>;
  const Element element = sizeof(TestType) == 4 ? Element::c32 : Element::f64;
  const std::array<TestType, 5> ignored{Limits::quiet_NaN(), -Limits::infinity(), TestType(1e20),
                                        -Limits::max(), 1};
  for (std::size_t count = 1; count < 80; ++count) {
    for (std::size_t place = 0; place < count; ++place) {
      std::vector<TestType> values(count);
      for (std::size_t i = 0; i < count; ++i) values[i] = ignored[i % ignored.size()];
      values[place] = -0x1p65;
      values.insert(values.begin() + std::ptrdiff_t(count / 2), {-0x1p66, 0x1p66});
      Data bytes = bytes_of(values);
      bytes.insert(bytes.begin(), place % 8, std::byte{0});
      bytes.insert(bytes.end(), count % 4, std::byte{0x5F});
      REQUIRE(range_scale(element, ConstBytes(bytes).subspan(place % 8)) == 0x1p65);
    }
  }
  CHECK(range_scale(element, {}) == 0);
  CHECK(range_scale(element, bytes_of<TestType>({3.5, -9.5, -5.5, 8.5})) == 5.5);
  CHECK(range_scale(Element::int64, rough_doubles()) == 0);
}

TEST_CASE("A range bound compresses data of any scale alike") {
  const double scale = GENERATE(1e-300, 1e-30, 1.0, 1e6, 1e12, 9e19);
  const double range = GENERATE(1e-4, 1e-7, 1e-10);
  CAPTURE(scale, range);
  const Data chunk = scaled(rough_doubles(), scale);
  // At worst the largest magnitude is 1 / range steps. Then come the sign and the notes.
  const double bits = std::ceil(-std::log2(range)) + 1.6;
  CHECK(checked_trip(Codec::quant, {.range = range}, chunk).ratio > 64 / bits);
  CHECK(checked_trip(Codec::zfp, {.range = range}, chunk).ratio > 1.3);
}

TEST_CASE("Under a range bound, fill values neither count nor move") {
  const Codec codec = GENERATE(Codec::quant, Codec::zfp);
  const Bound bound = GENERATE(Bound{.range = 1e-4}, Bound{1e30, 0.01, 1e-4});
  // At the larger scale the grid reaches past the fill value.
  const double scale = GENERATE(1.0, 1e19);
  std::vector<double> values = values_of<double>(scaled(rough_doubles(), scale));
  const std::array kept{1e20, -1.2345e20, 9.97e36, HUGE_VAL, std::nan("7"), 0.0};
  for (std::size_t i = 0; i < values.size(); i += 100) values[i] = kept[i / 100 % kept.size()];
  const Data chunk = bytes_of(values);
  const Trip trip = checked_trip(codec, bound, chunk);
  CHECK(trip.ratio > 2);
  for (std::size_t at = 0; at < chunk.size(); at += 100 * sizeof(double)) {
    REQUIRE(load_as<std::uint64_t>(&trip.decoded[at]) == load_as<std::uint64_t>(&chunk[at]));
  }
}

TEST_CASE("Noise around a complex constant is predicted, even if it is sent as reals") {
  std::vector<double> values = values_of<double>(scaled(rough_doubles(), 0.05));
  for (std::size_t i = 0; i < values.size(); i += 2) values[i] += 1;
  CHECK(checked_trip(Codec::automatic, {.range = 1e-7}, bytes_of(values)).ratio > 2.9);
}

TEST_CASE("A given scale stands in for the chunk's own, and travels in the frame") {
  const Data chunk = rough_doubles();
  Encoding encoding{Codec::automatic, Element::f64, {.range = 1e-7}};
  const Trip own = round_trip(encoding, chunk);
  CHECK(scale_of(own.frame) == 0);
  encoding.scale = 1000;
  const Trip given = round_trip(encoding, chunk);
  CHECK(scale_of(given.frame) == 1000);
  CHECK(given.ratio > 1.6 * own.ratio);
  CHECK(compare(Element::f64, {1e-4}, chunk, given.decoded).violations == 0);
  for (std::size_t bytes = 1; bytes < 40; ++bytes) {
    const Trip zeros = round_trip(encoding, Data(bytes));
    CHECK(scale_of(zeros.frame) == (bytes > 20 ? 1000 : 0));
  }
  encoding.scale = 0;
  CHECK_FALSE(round_trip(encoding, chunk).lossy);
}

TEST_CASE("Values that several senders rounded shrink again, and lose nothing more") {
  const auto [other_scale, ratio] =
      GENERATE(std::pair{1.0, 2.5}, std::pair{5.0, 2.3}, std::pair{1e-12, 2.0});
  const Bound bound{.range = 1e-7};
  Data both = checked_trip(Codec::quant, bound, rough_doubles()).decoded;
  const Data other =
      checked_trip(Codec::quant, bound, scaled(rough_doubles(2), other_scale)).decoded;
  both.insert(both.end(), other.begin(), other.end());
  const Trip again = round_trip({Codec::quant, Element::f64, bound, true}, both);
  CHECK_FALSE(again.lossy);
  CHECK(again.ratio > ratio);
}

}  // namespace
}  // namespace venturi::test
