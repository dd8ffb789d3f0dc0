#include "compress/patches.h"
#include "compress/records.h"
#include "test/catch.h"
#include "test/compress/fields.h"

namespace venturi::test {
namespace {

std::vector<Trip> frames_of_each_kind() {
  std::vector<Trip> trips{round_trip({}, Data(100, std::byte{7}))};
  for (const Element element : {Element::f32, Element::c64}) {
    for (const Field field : {Field::special, Field::coast, Field::whole}) {
      const Data chunk = make_field(field, element, 1003);
      trips.push_back(round_trip({Codec::quant, element, {0.1}}, chunk));
      trips.push_back(round_trip({Codec::quant, element, {0.1, 0.01}}, chunk));
      trips.push_back(round_trip({Codec::zfp, element, {4}}, chunk));
    }
    const Data records = make_field(Field::records, element, 1003);
    trips.push_back(round_trip({Codec::quant, element, {.range = 1e-3}}, records));
    trips.push_back(
        round_trip({.element = element, .bound = {.range = 1e-3}, .scale = 9}, records));
    trips.push_back(
        round_trip({Codec::automatic, element}, make_field(Field::bell, element, 2003)));
    const Data sparse = make_field(Field::sparse, element, 1003);
    trips.push_back(round_trip({Codec::automatic, element}, sparse));
    trips.push_back(round_trip({Codec::lz4, element}, sparse));
  }
  const auto add_columns = [&](const Encoding& encoding, std::string_view layout) {
    trips.push_back(round_trip(encoding, make_records(layout, least_bytes_for_records + 5)));
    REQUIRE(format_of(trips.back()) == Format::columns);
  };
  add_columns({}, "bkl");
  add_columns({.element = Element::int16}, "hhh");
  add_columns({.element = Element::f64, .bound = {.range = 1e-3}}, "ddn");
  return trips;
}

bool decodes(const Data& frame, std::size_t chunk_bytes) {
  Data chunk(chunk_bytes);
  return decode(frame, chunk, shared_workspace());
}

TEST_CASE("A frame that is cut short or goes on is refused") {
  for (const Trip& trip : frames_of_each_kind()) {
    REQUIRE(decodes(trip.frame, trip.decoded.size()));
    Data frame = trip.frame;
    frame.emplace_back();
    REQUIRE_FALSE(decodes(frame, trip.decoded.size()));
    for (auto end = trip.frame.begin(); end != trip.frame.end(); ++end) {
      CAPTURE(trip.frame[0], end - trip.frame.begin());
      REQUIRE_FALSE(decodes({trip.frame.begin(), end}, trip.decoded.size()));
    }
  }
}

TEST_CASE("A corrupt frame never leads outside the chunk") {
  constexpr std::size_t guard_bytes = 512;
  const Data guard(guard_bytes, std::byte{0x5A});
  Random random(13);
  int refused = 0;
  for (const Trip& trip : frames_of_each_kind()) {
    for (int round = 0; round < 400; ++round) {
      Data frame = trip.frame;
      frame[random() % frame.size()] = static_cast<std::byte>(random());
      frame[random() % std::min<std::size_t>(frame.size(), 16)] ^= std::byte{1} << (round % 16 / 2);
      const std::size_t size = round % 4 == 0 ? random() % 3000 : trip.decoded.size();
      Data room(size + 2 * guard_bytes, guard[0]);
      refused += decode(frame, Bytes(room).subspan(guard_bytes, size), shared_workspace()) ? 0 : 1;
      REQUIRE(std::memcmp(room.data(), guard.data(), guard_bytes) == 0);
      REQUIRE(std::memcmp(&room[guard_bytes + size], guard.data(), guard_bytes) == 0);
    }
  }
  CHECK(refused > 4000);
}

TEST_CASE("An unknown format is refused") {
  Data frame = round_trip({}, Data(100)).frame;
  for (const int format : {0, 8, 0xF0, 0xFF}) {
    frame[0] = static_cast<std::byte>(format);
    CHECK_FALSE(decodes(frame, 100));
  }
}

TEST_CASE("A frame has at most one scale") {
  Data frame = round_trip({.scale = 1}, Data(100)).frame;
  REQUIRE(decodes(frame, 100));
  const Data header(frame.begin(), frame.begin() + 1 + sizeof(double) + sizeof(std::uint32_t));
  frame.insert(frame.begin(), header.begin(), header.end());
  CHECK_FALSE(decodes(frame, 100));
}

TEST_CASE("A patch outside the chunk is refused") {
  Data frame =
      round_trip({Codec::quant, Element::f32, {1}}, make_field(Field::smooth, Element::f32, 4096))
          .frame;
  std::byte* const last_run = &frame[frame.size() - sizeof(Run)];
  store_as(last_run, Run(1020, 4));
  CHECK(decodes(frame, 4096));
  for (const Run run : {Run(1020, 5), Run(1024, 1)}) {
    store_as(last_run, run);
    CHECK_FALSE(decodes(frame, 4096));
  }
}

TEST_CASE("A patch that is too short for its value is refused") {
  Data frame{std::byte{static_cast<int>(Format::patched)}, std::byte{6}};
  const Data zeros = round_trip({}, Data(100)).frame;
  const Data patches = bytes_of<std::uint8_t>({sizeof(double), 1, 0, 0, 0, 0});
  for (const Data& part : {zeros, patches}) frame.insert(frame.end(), part.begin(), part.end());
  CHECK_FALSE(decodes(frame, 100));
}

TEST_CASE("Columns of another layout, or for another size, are refused") {
  constexpr std::size_t bytes = 12000;
  Data frame = round_trip({}, make_records("kl", bytes)).frame;
  REQUIRE(decodes(frame, bytes));
  for (const std::size_t other : {bytes - 12, bytes - 1, bytes + 1, bytes + 12}) {
    CHECK_FALSE(decodes(frame, other));
  }
  for (const RecordLayout layout : {RecordLayout{0, 0, 0},
                                    {12, 0, 0},
                                    {12, 1, 0},
                                    {12, 8, 0},
                                    {4, 4, 0},
                                    {16, 4, 0},
                                    {68, 4, 0},
                                    {12, 4, 12}}) {
    store_as(&frame[1], layout);
    CHECK_FALSE(decodes(frame, bytes));
  }
}

TEST_CASE("A stream from a zfp with another word size is refused") {
  Trip trip =
      round_trip({Codec::zfp, Element::f32, {1}}, make_field(Field::smooth, Element::f32, 4096));
  constexpr std::size_t word_bits_at = patched_header_bytes + 9;
  const auto word_bits = load_as<std::uint16_t>(&trip.frame.at(word_bits_at));
  REQUIRE((word_bits == 8 || word_bits == 64));
  store_as<std::uint16_t>(&trip.frame[word_bits_at], 8 + 64 - word_bits);
  CHECK_FALSE(decodes(trip.frame, 4096));
}

TEST_CASE("Sizes past the limits are refused") {
  const Data zeros(max_chunk_bytes + 1);
  CHECK(round_trip({}, zeros).frame.empty());
  CHECK_FALSE(decodes(round_trip({}, Data(100)).frame, zeros.size()));
  Data no_slack(100);
  CHECK(encode({}, Data(100), no_slack, shared_workspace()).frame_bytes == 0);
}

}  // namespace
}  // namespace venturi::test
