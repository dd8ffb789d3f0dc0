// Fill values: the lowest or the highest value of a message, if it repeats.
#include <algorithm>
#include <cmath>
#include <utility>

#include "compress/accuracy.h"
#include "compress/survey.h"
#include "test/catch.h"
#include "test/compress/fields.h"

namespace venturi::test {
namespace {

template <class T>
constexpr Element element_of = sizeof(T) == sizeof(float) ? Element::f32 : Element::f64;

/// Each allows an error of 1e-3 or less in values below 1.
constexpr std::array fill_bounds{Bound{.range = 1e-3}, Bound{1e-3}, Bound{0x1p-10}, Bound{0, 1e-3},
                                 Bound{1e-3, 1e-3, 1e-3}};

template <class T>
std::vector<T> rough(std::size_t count) {
  return values_of<T>(make_field(Field::rough, element_of<T>, count * sizeof(T)));
}

/// How many values are wrong: those of magnitude 1 or more may not change at all.
template <class T>
int damaged(const std::vector<T>& sent, const Data& arrived) {
  const std::vector<T> got = values_of<T>(arrived);
  int count = 0;
  for (std::size_t i = 0; i < sent.size(); ++i) {
    count += std::abs(got[i] - sent[i]) <= (std::abs(sent[i]) < 1 ? 1e-3 : 0) ? 0 : 1;
  }
  return count;
}

TEMPLATE_TEST_CASE("A fill value of any size arrives exactly, and sets no scale", "", float,
                   double) {
  const auto fill = TestType(GENERATE(-9999.0, -999.9, -32767.0, 9.9e19, -1e34, 1.0001));
  // From once in the chunk, whose message may repeat it elsewhere, to nearly everywhere.
  const std::size_t fills = GENERATE(1, 2, 16, 17, 500, 1990);
  const bool both_ends = GENERATE(false, true);
  std::vector<TestType> sent = rough<TestType>(2003);
  for (std::size_t i = 0; i < fills; ++i) {
    sent[2002 - i * 997 % 2003] = both_ends && i % 3 == 1 ? -3 * fill : fill;
  }
  for (const Bound bound : fill_bounds) {
    CAPTURE(fill, fills, both_ends, bound.absolute, bound.relative, bound.range);
    for (const Codec codec : {Codec::quant, Codec::zfp}) {
      CAPTURE(codec);
      const Trip trip = round_trip({codec, element_of<TestType>, bound}, bytes_of(sent));
      CHECK(damaged(sent, trip.decoded) == 0);
      if (fills <= 500) CHECK(trip.lossy);
      if (codec == Codec::quant) CHECK(trip.ratio > (sizeof(TestType) == 4 ? 1.5 : 2));
    }
    CHECK(damaged(sent, snapped(element_of<TestType>, bound, bytes_of(sent))) == 0);
  }
}

TEMPLATE_TEST_CASE("Runs of a fill value arrive exactly, however many and long", "", float,
                   double) {
  const auto [runs, length] =
      GENERATE(std::pair{1, 17000}, std::pair{16, 3}, std::pair{17, 3}, std::pair{40, 300});
  // An encoder that has not met one in the first tile may have to start again.
  const int first = GENERATE(0, 2500);
  std::vector<TestType> sent = rough<TestType>(20001);
  for (int run = 0; run < runs; ++run) {
    std::fill_n(&sent[first + run * (length + 101)], length, TestType(-999.9));
  }
  for (const Bound bound : fill_bounds) {
    CAPTURE(runs, length, first, bound.absolute, bound.relative, bound.range);
    const Trip trip = round_trip({Codec::quant, element_of<TestType>, bound}, bytes_of(sent));
    CHECK(trip.lossy);
    CHECK(damaged(sent, trip.decoded) == 0);
  }
}

TEST_CASE("A few runs of a fill value leave rough data its ratio") {
  const Bound bound = GENERATE(Bound{1e-4}, Bound{.range = 1e-4});
  std::vector<double> sent = rough<double>(16384);
  const double plain = round_trip({Codec::quant, Element::f64, bound}, bytes_of(sent)).ratio;
  for (int run = 0; run < 12; ++run) std::fill_n(&sent[2100 + 1111 * run], 100, -99999.9);
  CHECK(round_trip({Codec::quant, Element::f64, bound}, bytes_of(sent)).ratio > plain);
}

TEST_CASE("A plateau arrives exactly, by patches") {
  const Bound bound = GENERATE(Bound{0.3}, Bound{0, 1e-3}, Bound{.range = 1e-3});
  auto sent = values_of<float>(make_field(Field::smooth, Element::f32, 160000));
  const float lake = std::ranges::min(sent) - 0.123F;
  for (const int first : {5, 20003}) {
    sent[first - 1] = lake + 0.01F;
    std::fill_n(&sent[first], first == 5 ? 17000 : 3, lake);
  }
  const Data chunk = bytes_of(sent);
  CHECK(survey_of(Element::f32, chunk, HUGE_VAL, false).lowest.is_rare());
  const Trip trip = round_trip({Codec::quant, Element::f32, bound}, chunk);
  REQUIRE(trip.lossy);
  CHECK(compare(Element::f32, bound, chunk, trip.decoded).violations == 0);
}

TEST_CASE("A fill value is found among identifiers and larger fill values") {
  const double fill = GENERATE(-999.9, 999.9);
  const std::size_t distance = GENERATE(12, 4000);
  std::vector<double> sent = rough<double>(4000);
  for (std::size_t i = 1; i < sent.size(); i += 4) sent[i] = (i % 8 == 1 ? 1e9 : -1e9) + double(i);
  for (std::size_t i = 2; i < sent.size(); i += distance) sent[i] = fill;
  sent[3] = HUGE_VAL;
  for (const Bound bound : fill_bounds) {
    sent[7] = bound.range > 0 ? std::copysign(1e30, fill) : 0;
    for (const Codec codec : {Codec::quant, Codec::zfp}) {
      CAPTURE(fill, distance, codec, bound.absolute, bound.relative, bound.range);
      const Trip trip = round_trip({codec, Element::f64, bound}, bytes_of(sent));
      CHECK(trip.lossy);
      // The infinity, whose difference from itself is NaN.
      CHECK(damaged(sent, trip.decoded) == 1);
      CHECK(values_of<double>(trip.decoded)[3] == HUGE_VAL);
    }
  }
}

TEST_CASE("A fill value may be the smallest of positive values") {
  const Bound bound = GENERATE(Bound{.range = 1e-3}, Bound{0.1}, Bound{0, 1e-2});
  const std::size_t distance = GENERATE(7, 3000);
  std::vector<float> sent = rough<float>(4000);
  for (std::size_t i = 0; i < sent.size(); ++i)
    sent[i] = i % distance == 0 ? 99.9F : 1e3F + sent[i];
  const Trip trip = round_trip({Codec::quant, Element::f32, bound}, bytes_of(sent));
  CHECK(trip.lossy);
  const std::vector<float> got = values_of<float>(trip.decoded);
  CHECK(std::ranges::count(got, 99.9F) == std::ranges::count(sent, 99.9F));
}

TEST_CASE("A message keeps its contract wherever it is cut into chunks") {
  Random random(3);
  for (int round = 0; round < 400; ++round) {
    const Element element = floating_elements[random() % floating_elements.size()];
    const Field field = all_fields[random() % all_fields.size()];
    const Encoding encoding{round % 4 == 0 ? Codec::zfp : Codec::quant, element,
                            fill_bounds[random() % fill_bounds.size()]};
    // Some chunks have several tiles.
    const std::size_t elements = round % 8 == 1 ? 4000 : 400;
    Data message = make_field(field, element, 16 * elements, round);
    const double fill = round % 2 == 0 ? -999.9 : 7777.7;
    const Data word =
        is_single(element) ? bytes_of<float>({float(fill)}) : bytes_of<double>({fill});
    for (std::size_t left = 2 + random() % 5 * (random() % 20); left > 0; --left) {
      std::ranges::copy(word, &message[random() % elements * 16]);
    }
    Data arrived;
    for (ConstBytes rest = message; !rest.empty();) {
      const ConstBytes chunk =
          rest.first(std::min(rest.size(), 16 * (1 + random() % (elements / 2))));
      const Data decoded = round_trip(encoding, chunk).decoded;
      arrived.insert(arrived.end(), decoded.begin(), decoded.end());
      rest = rest.subspan(chunk.size());
    }
    CAPTURE(round, element, field);
    REQUIRE(compare(element, encoding.bound, message, arrived).violations == 0);
  }
}

}  // namespace
}  // namespace venturi::test
