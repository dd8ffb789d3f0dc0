// Arrays of records, whose columns are encoded apart.
#include "compress/records.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "compress/accuracy.h"
#include "compress/element.h"
#include "test/catch.h"
#include "test/compress/fields.h"

namespace venturi::test {
namespace {

bool has_columns(const Trip& trip) {
  return !trip.frame.empty() && format_of(trip) == Format::columns;
}

std::string random_layout(std::string_view kinds, std::size_t most_fields, Random& random) {
  std::string layout(2 + random() % (most_fields - 1), ' ');
  for (char& kind : layout) kind = kinds[random() % kinds.size()];
  return layout;
}

TEST_CASE("Records are found and shrink, wherever the chunk starts and ends") {
  struct Case {
    Element element;
    const char* layout;
    std::size_t record_bytes;
    /// What the fields hold, with two bits for a counter's step and half a bit for each note.
    double bits;
  };
  const Case c = GENERATE(
      Case{Element::int64, "vl", 16, 24}, Case{Element::bytes, "vl", 16, 24},
      Case{Element::int32, "if", 8, 35}, Case{Element::int16, "hhh", 6, 13},
      Case{Element::f32, "wwf", 12, 52}, Case{Element::f64, "dddn", 32, 175},
      Case{Element::c64, "dddl", 32, 175}, Case{Element::bytes, "id", 12, 60},
      Case{Element::bytes, "bfwi", 13, 46}, Case{Element::bytes, "ppk", 20, 88},
      Case{Element::bytes, "ddki", 24, 122}, Case{Element::bytes, "dddi", 28, 175},
      Case{Element::bytes, "pppfffkln", 56, 230}, Case{Element::bytes, "ddddddln", 64, 350});
  const Data message = make_records(c.layout, 40000);
  for (const std::size_t words : {0, 1, 7}) {
    CAPTURE(c.element, c.layout, words);
    const ConstBytes chunk = ConstBytes(message).subspan(words * word_bytes_of(c.element), 39001);
    const Trip trip = round_trip({.element = c.element}, chunk, words);
    REQUIRE(has_columns(trip));
    CHECK(load_as<RecordLayout>(&trip.frame[1]).record_bytes == c.record_bytes);
    CHECK(trip.ratio > 0.92 * 8 * double(c.record_bytes) / c.bits);
    CHECK(looks_compressible(c.element, chunk, shared_workspace()));
  }
}

TEST_CASE("Pairs of integers that are sent as bytes are not taken for 8-byte words") {
  CHECK(round_trip({}, make_records("ik", 32768)).ratio > 8);
}

TEST_CASE("Records of any layout lose no bit, and a bound does not apply to bytes or integers") {
  Random random(17);
  int columns = 0;
  for (int round = 0; round < 300; ++round) {
    const auto element = static_cast<Element>(round % 2 == 0 ? 0 : random() % 8);
    const std::string layout = random_layout("bhkilvfwdpn", 12, random);
    const Data chunk = make_records(layout, 8000 + random() % 9000, round);
    CAPTURE(round, element, layout);
    const Trip trip =
        round_trip({Codec::automatic, element, {1}, is_floating(element)}, chunk, round % 9);
    REQUIRE_FALSE(trip.lossy);
    columns += has_columns(trip) ? 1 : 0;
  }
  CHECK(columns > 120);
}

TEST_CASE("The largest chunk has room for the narrowest columns") {
  const auto [element, layout] =
      GENERATE(std::pair{Element::int16, "hh"}, std::pair{Element::bytes, "bi"});
  CHECK(has_columns(round_trip({.element = element}, make_records(layout, max_chunk_bytes))));
}

TEST_CASE("Records keep the error contract, with fill values and special values among them") {
  constexpr std::array bounds{Bound{1e-3},          Bound{0.3},           Bound{0, 1e-3},
                              Bound{.range = 1e-3}, Bound{.range = 1e-6}, Bound{1e-2, 1e-4, 1e-4}};
  constexpr std::array marks{-9999.0, -1999.9, 7777.7, 1e20, -1e34, 0.0, HUGE_VAL, double{NAN}};
  Random random(19);
  int rounded_columns = 0;
  for (int round = 0; round < 300; ++round) {
    const Element element = floating_elements[random() % floating_elements.size()];
    const Bound bound = bounds[random() % bounds.size()];
    const bool single = is_single(element);
    const std::string layout = random_layout(single ? "fwwik" : "dpnl", single ? 16 : 8, random);
    Data message = make_records(layout, 20000, round);
    for (int kinds = round % 3; kinds > 0; --kinds) {
      const double mark = marks[random() % marks.size()];
      const Data word = single ? bytes_of<float>({float(mark)}) : bytes_of<double>({mark});
      for (std::size_t left = 2 + random() % 3 * 20; left > 0; --left) {
        std::ranges::copy(word, &message[random() % (message.size() / word.size()) * word.size()]);
      }
    }
    const std::size_t cut = 16 * (520 + random() % 200);
    Data arrived;
    CAPTURE(round, element, layout, bound.absolute, bound.relative, bound.range);
    for (const ConstBytes chunk : {Bytes(message).first(cut), Bytes(message).subspan(cut)}) {
      const Trip trip = round_trip({Codec::automatic, element, bound}, chunk, round % 9);
      arrived.insert(arrived.end(), trip.decoded.begin(), trip.decoded.end());
      rounded_columns += trip.lossy && has_columns(trip) ? 1 : 0;
    }
    REQUIRE(compare(element, bound, message, arrived).violations == 0);
  }
  CHECK(rounded_columns > 300);
}

TEST_CASE("Under a bound, identifiers cost almost nothing and coordinates only their digits") {
  const Bound bound = GENERATE(Bound{1e-4}, Bound{.range = 1e-4}, Bound{0, 1e-4});
  const char* layout = GENERATE("dddn", "dddl");
  CAPTURE(layout, bound.absolute, bound.relative);
  const Data chunk = make_records(layout, 32768);
  const Trip trip = round_trip({Codec::automatic, Element::f64, bound}, chunk);
  REQUIRE((trip.lossy && has_columns(trip)));
  CHECK(compare(Element::f64, bound, chunk, trip.decoded).violations == 0);
  // A relative bound keeps 13 bits of mantissa, the sign and most of the exponent.
  CHECK(trip.ratio > 256.0 / (3 * (bound.relative > 0 ? 19 : 15.5) + 4));

  const Trip again = round_trip({Codec::automatic, Element::f64, bound, true}, trip.decoded);
  CHECK_FALSE(again.lossy);
  CHECK(again.ratio > 0.85 * trip.ratio);
}

TEST_CASE("Data without records is not cut into columns") {
  for (const Field field : all_fields) {
    for (const Element element : floating_elements) {
      const Data chunk = make_field(field, element, 32768);
      for (const Encoding& encoding : {Encoding{}, Encoding{.element = element},
                                       Encoding{.element = element, .bound = {.range = 1e-6}}}) {
        CAPTURE(field, element, encoding.element, encoding.bound.range);
        CHECK(has_columns(round_trip(encoding, chunk)) == (field == Field::records));
      }
    }
  }
  CHECK_FALSE(has_columns(round_trip({.element = Element::f64}, make_records("pp", 32768))));
  CHECK_FALSE(has_columns(round_trip({}, make_records("l", 32768))));
  CHECK_FALSE(has_columns(round_trip({Codec::lz4}, make_records("vl", 32768))));
}

}  // namespace
}  // namespace venturi::test
