#include <numeric>

#include "compress/frame.h"
#include "compress/sample.h"
#include "compress/shuffle.h"
#include "test/catch.h"
#include "test/compress/fields.h"

namespace venturi::test {
namespace {

constexpr std::array lossless_codecs{Codec::automatic, Codec::lz4, Codec::quant, Codec::zfp};

template <class T, class Make>
Data chunk_of(Make make) {
  Random random(3);
  std::vector<T> values(usual_chunk_bytes / sizeof(T));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<T>(make(i, random()));
  return bytes_of(values);
}

double ratio_of(Element element, const Data& chunk, Codec codec = Codec::automatic) {
  const Trip trip = round_trip({codec, element}, chunk);
  REQUIRE_FALSE(trip.lossy);
  return trip.ratio;
}

TEST_CASE("Without a bound no bit is lost, at any size and alignment") {
  Random random(5);
  std::array<int, 8> frames_by_format{};
  for (std::size_t round = 0; round < 3000; ++round) {
    const auto element = static_cast<Element>(random() % 8);
    const Codec codec = lossless_codecs[random() % lossless_codecs.size()];
    const Field field = all_fields[random() % all_fields.size()];
    const std::size_t bytes = round < 600 ? round / 2 : random() % (round % 8 == 0 ? 70000 : 5000);
    CAPTURE(round, element, codec, field, bytes);
    const Trip trip =
        round_trip({codec, element}, make_field(field, element, bytes, round), round % 9);
    REQUIRE_FALSE(trip.lossy);
    if (!trip.frame.empty()) ++frames_by_format.at(std::to_integer<int>(trip.frame[0]));
  }
  for (const Format format : {Format::packed, Format::lz4, Format::zfp}) {
    CHECK(frames_by_format[static_cast<int>(format)] > 50);
  }
}

TEST_CASE("Random bits go raw and stay inside the buffer, up to the largest chunk") {
  const Data noise = make_field(Field::noise, Element::f32, max_chunk_bytes);
  for (const Codec codec : lossless_codecs) {
    for (const Element element : {Element::bytes, Element::f32, Element::c64}) {
      CHECK(round_trip({codec, element}, noise).frame.empty());
      CHECK(round_trip({codec, element, {0, 1e-20}}, noise).frame.empty());
    }
  }
  CHECK_FALSE(looks_compressible(Element::f64, noise, shared_workspace()));
}

TEST_CASE("A chunk whose sample promises too much stays inside the buffer") {
  // The chunk is noise but for the windows, which a sample of numbered words reveals.
  std::vector<std::uint64_t> words(max_chunk_bytes / sizeof(std::uint64_t));
  std::iota(words.begin(), words.end(), 0);
  Data room(max_sample_bytes);
  const auto sampled = values_of<std::uint64_t>(take_sample(bytes_of(words), room));
  words = values_of<std::uint64_t>(make_field(Field::noise, Element::int64, max_chunk_bytes));
  for (const std::uint64_t index : sampled) words[index] = 0;
  const Data chunk = bytes_of(words);
  CHECK(ratio_of(Element::int64, chunk) == 1);
  CHECK(ratio_of(Element::int32, chunk) == 1);
}

TEST_CASE("A repeated element of up to 16 bytes costs a header") {
  const Data noise = make_field(Field::noise, Element::bytes, 16);
  for (std::size_t period = 1; period <= noise.size(); ++period) {
    Data chunk(40001);
    for (std::size_t i = 0; i < chunk.size(); ++i) chunk[i] = noise[i % period];
    for (const Codec codec : lossless_codecs) {
      CHECK(round_trip({codec, Element::f32, {1}}, chunk).frame.size() == 6 + period);
    }
    chunk.back() ^= std::byte{1};
    CHECK(ratio_of(Element::bytes, chunk) > 20);
  }
}

TEST_CASE("What programs send shrinks") {
  const auto sparse = make_field(Field::sparse, Element::f64, usual_chunk_bytes);
  CHECK(ratio_of(Element::f64, sparse) > 7);
  CHECK(ratio_of(Element::bytes, sparse) > 7);
  CHECK(ratio_of(Element::f64, sparse, Codec::lz4) > 5);
  CHECK(ratio_of(Element::f32, make_field(Field::whole, Element::f32, usual_chunk_bytes)) > 4.5);
  CHECK(ratio_of(Element::f64, make_field(Field::whole, Element::f64, usual_chunk_bytes)) > 9);
  CHECK(ratio_of(Element::f32, make_field(Field::coast, Element::f32, usual_chunk_bytes)) > 2.5);

  const auto small = [](std::size_t, std::uint64_t dice) {
    return static_cast<int>(dice % 11) - 5;
  };
  CHECK(ratio_of(Element::int32, chunk_of<std::int32_t>(small)) > 5.5);
  CHECK(ratio_of(Element::int64, chunk_of<std::int64_t>(small)) > 11);
  CHECK(ratio_of(Element::int16, chunk_of<std::int16_t>(small)) > 1.4);
  CHECK(ratio_of(Element::int32, chunk_of<int>([](std::size_t i, auto) { return i; })) > 12);

  const auto widened = [](std::size_t, std::uint64_t dice) { return 1.0F / (dice % 9999 + 1.0F); };
  CHECK(ratio_of(Element::f64, chunk_of<double>(widened)) > 2.2);

  const std::string_view line = "ATOM  O   HOH  residue with a name and three coordinates\n";
  const auto text = [&](std::size_t i, std::uint64_t dice) {
    return i % line.size() < 4 ? '0' + dice % 10 : line[i % line.size()];
  };
  CHECK(ratio_of(Element::bytes, chunk_of<char>(text)) > 4);
}

TEST_CASE("Rough floating data shrinks by its exponents and its zeros") {
  const std::size_t bytes = GENERATE(std::size_t{16} << 10, usual_chunk_bytes);
  for (const Element element : floating_elements) {
    CAPTURE(element, bytes);
    Data chunk = make_field(Field::bell, element, bytes);
    // The sign, the mantissa, three or four bits of exponent, and one of notes.
    const double ratio = is_single(element) ? 32 / 28.5 : 64 / 57.5;
    CHECK(looks_compressible(element, chunk, shared_workspace()));
    CHECK(ratio_of(element, chunk) > ratio);
    if (!is_single(element)) {
      CHECK(looks_compressible(Element::bytes, chunk, shared_workspace()));
      CHECK(ratio_of(Element::bytes, chunk) > ratio);
    }
    for (std::size_t at = 0; at + 80 <= bytes; at += 240) std::memset(&chunk[at], 0, 80);
    CHECK(ratio_of(element, chunk) > 1.42 * ratio);
  }
}

TEST_CASE("The sample finds zeros wherever they lie") {
  const std::size_t run = GENERATE(std::size_t{64}, 1024, 8192, 16384, usual_chunk_bytes / 2);
  const std::size_t phase = GENERATE(0, 1);
  const auto half_zero = [&](std::size_t i, std::uint64_t dice) {
    return i * sizeof dice / run % 2 == phase ? 0 : dice;
  };
  CAPTURE(run, phase);
  const Data chunk = chunk_of<std::uint64_t>(half_zero);
  CHECK(looks_compressible(Element::f64, chunk, shared_workspace()));
  CHECK(ratio_of(Element::f64, chunk) > 1.8);
  CHECK(ratio_of(Element::f64, chunk, Codec::lz4) > 1.8);
}

TEST_CASE("A saving of under a twentieth is not worth encoding") {
  const Data chunk = chunk_of<std::uint64_t>(
      [](std::size_t i, std::uint64_t dice) { return i % 32 < 2 ? 0 : dice; });
  CHECK(ratio_of(Element::int64, chunk) == 1);
  CHECK(ratio_of(Element::int64, chunk, Codec::lz4) == 1);
}

TEST_CASE("Data of any size can be judged") {
  Data data = make_field(Field::noise, Element::f32, 3 * max_chunk_bytes + 5);
  CHECK_FALSE(looks_compressible(Element::f32, {}, shared_workspace()));
  CHECK_FALSE(looks_compressible(Element::f32, data, shared_workspace()));
  std::memset(&data[2 * max_chunk_bytes], 0, max_chunk_bytes);
  CHECK(looks_compressible(Element::f32, data, shared_workspace()));
}

TEST_CASE("A codec that is named is the one that runs") {
  const Data chunk = make_field(Field::whole, Element::f32, usual_chunk_bytes);
  REQUIRE(zfp_available());
  CHECK(Format(round_trip({Codec::lz4, Element::f32}, chunk).frame.at(0)) == Format::lz4);
  CHECK(Format(round_trip({Codec::zfp, Element::f32}, chunk).frame.at(0)) == Format::zfp);
}

TEST_CASE("Shuffling makes byte planes and is undone") {
  const std::size_t word_bytes = GENERATE(2, 4, 8);
  const Data words = make_field(Field::noise, Element::bytes, 37 * word_bytes + 1);
  Data expected = words;
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    expected[i % word_bytes * 37 + i / word_bytes] = words[i];
  }
  Data planes(words.size());
  shuffle(word_bytes, words, planes);
  CHECK(planes == expected);
  Data restored(words.size());
  unshuffle(word_bytes, planes, restored);
  CHECK(restored == words);
}

}  // namespace
}  // namespace venturi::test
