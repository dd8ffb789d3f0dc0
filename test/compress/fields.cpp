#include "test/compress/fields.h"

#include <cmath>
#include <stdexcept>

#include "compress/element.h"
#include "compress/patches.h"

namespace venturi::test {
namespace {

template <class Word>
class Generator {
 public:
  using R = Real<Word>;
  explicit Generator(std::uint64_t seed) : random_(seed) {}

  Word next(Field field) {
    const double jitter = uniform();
    const std::uint64_t dice = random_();
    walk_ += jitter;
    switch (field) {
      case Field::smooth:
        return bits(walk_);
      case Field::rough:
        return bits(jitter);
      case Field::coast:
        if (dice % (on_land_ ? 16 : 24) == 0) on_land_ = !on_land_;
        return bits(on_land_ ? -1e34 : walk_);
      case Field::whole:
        return bits(static_cast<double>(static_cast<std::int64_t>((walk_ - 280) * 20)));
      case Field::sparse:
        return dice % 10 == 0 ? bits(jitter) : 0;
      case Field::special:
        return dice % 23 == 0 ? special() : bits(walk_);
      case Field::wide:
        return bits(std::ldexp(jitter, static_cast<int>(dice % 233) - 116));
      case Field::bell:
        return bits((jitter + uniform() + uniform()) / 3);
      case Field::records:
        if (++index_ % 4 == 1) return bits(static_cast<double>(dice % 60000));
        return index_ % 4 == 2 ? static_cast<Word>(1 + dice % 60000) : bits(jitter);
      case Field::noise:
        break;
    }
    return static_cast<Word>(dice);
  }

 private:
  static Word bits(double value) { return std::bit_cast<Word>(static_cast<R>(value)); }

  double uniform() { return static_cast<double>(random_() >> 11) * 0x1p-52 - 1; }

  Word special() {
    using Limits = std::numeric_limits<R>;
    const Word infinity = bits(Limits::infinity());
    const Word payload = static_cast<Word>(random_() >> (64 - mantissa_bits<Word>));
    const std::array choices{infinity,
                             infinity | payload,
                             Word{0},
                             payload,
                             Word{1},
                             bits(9.97e36),
                             bits(Limits::max()),
                             bits(Limits::min())};
    const Word sign = random_() % 2 == 0 ? 0 : sign_bit<Word>;
    return choices[random_() % choices.size()] | sign;
  }

  Random random_;
  double walk_ = 280;
  bool on_land_ = false;
  std::size_t index_ = 0;
};

template <class Word>
Data generate(Field field, std::size_t bytes, std::uint64_t seed) {
  Generator<Word> generator(seed);
  std::vector<Word> words(bytes / sizeof(Word) + 1);
  for (Word& word : words) word = generator.next(field);
  const ConstBytes wanted = std::as_bytes(std::span(words)).first(bytes);
  return {wanted.begin(), wanted.end()};
}

Data shifted_copy(ConstBytes bytes, std::size_t misalign) {
  Data copy(misalign + bytes.size());
  Writer(copy.data() + misalign).append(bytes);
  return copy;
}

void expect(bool holds, const char* complaint) {
  if (!holds) throw std::logic_error(complaint);
}

}  // namespace

Data make_field(Field field, Element element, std::size_t bytes, std::uint64_t seed) {
  return word_bytes_of(element) == 8 ? generate<std::uint64_t>(field, bytes, seed)
                                     : generate<std::uint32_t>(field, bytes, seed);
}

Data make_records(std::string_view layout, std::size_t bytes, std::uint64_t seed) {
  Random random(seed);
  const auto jitter = [&] { return static_cast<double>(random() >> 11) * 0x1p-52 - 1; };
  std::vector<double> walks;
  while (walks.size() < layout.size()) walks.push_back(1000 * jitter());
  Data records(bytes + layout.size() * sizeof(double));
  Writer out(records.data());
  for (std::int32_t counter = 1'000'000; out.bytes_since(records.data()) < bytes; ++counter) {
    for (std::size_t field = 0; field < layout.size(); ++field) {
      const double walk = walks[field] += jitter() / 64;
      const char kind = layout[field];
      if (kind == 'b') out.put(static_cast<std::uint8_t>(random() % 4));
      if (kind == 'h') out.put(static_cast<std::int16_t>(static_cast<int>(walk * 256)));
      if (kind == 'k') out.put(static_cast<std::int32_t>(random() % 8));
      if (kind == 'i') out.put(counter);
      if (kind == 'l') out.put(std::int64_t{counter});
      if (kind == 'v') out.put(random() >> 44);
      if (kind == 'f') out.put(static_cast<float>(jitter()));
      if (kind == 'w') out.put(static_cast<float>(walk));
      if (kind == 'd') out.put(jitter());
      if (kind == 'p') out.put(walk);
      if (kind == 'n') out.put(static_cast<double>(counter));
    }
  }
  return {records.begin(), records.begin() + static_cast<std::ptrdiff_t>(bytes)};
}

Format format_of(const Trip& trip) {
  const bool patched = static_cast<Format>(trip.frame.at(0)) == Format::patched;
  return static_cast<Format>(trip.frame.at(patched ? patched_header_bytes : 0));
}

Data scaled(const Data& doubles, double factor) {
  std::vector<double> values = values_of<double>(doubles);
  for (double& value : values) value *= factor;
  return bytes_of(values);
}

Workspace& shared_workspace() {
  static Workspace workspace;
  return workspace;
}

Trip round_trip(const Encoding& encoding, ConstBytes chunk, std::size_t misalign) {
  const Data input = shifted_copy(chunk, misalign);
  Data room(misalign + chunk.size() + frame_slack_bytes);
  const Encoded encoded = encode(encoding, ConstBytes(input).subspan(misalign),
                                 Bytes(room).subspan(misalign), shared_workspace());
  expect(input == shifted_copy(chunk, misalign), "encoding wrote to the chunk");
  if (encoded.frame_bytes == 0) {
    expect(!encoded.lossy, "a raw chunk is called lossy");
    return {.decoded = {chunk.begin(), chunk.end()}};
  }
  expect(encoded.frame_bytes < chunk.size(), "the frame is not shorter than the chunk");
  const ConstBytes frame = ConstBytes(room).subspan(misalign, encoded.frame_bytes);

  // Another workspace, as a receiver has.
  static Workspace receiver;
  const Data received = shifted_copy(frame, misalign);
  Data output(misalign + chunk.size(), std::byte{0xA5});
  const Bytes decoded = Bytes(output).subspan(misalign);
  expect(decode(ConstBytes(received).subspan(misalign), decoded, receiver), "it does not decode");
  expect(encoded.lossy || std::memcmp(decoded.data(), chunk.data(), chunk.size()) == 0,
         "a frame that is not called lossy changed the chunk");
  return {{frame.begin(), frame.end()},
          {decoded.begin(), decoded.end()},
          encoded.lossy,
          static_cast<double>(chunk.size()) / static_cast<double>(frame.size())};
}

Data snapped(Element element, Bound bound, ConstBytes values) {
  Data result(values.size());
  snap(element, bound, values, result);
  return result;
}

}  // namespace venturi::test
