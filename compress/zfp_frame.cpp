// After the format byte: a Header, zfp's stream, and a packed frame of the chunk with `accepted` in
// the place of each word that zfp got right.
#include "compress/zfp_frame.h"

#include <algorithm>
#include <cmath>

#include "compress/element.h"
#include "compress/workspace.h"

namespace venturi {
namespace {

/// A NaN that no computation produces.
template <class Word>
constexpr Word accepted = ~Word{0} - 0x2B5A7;

struct Header {
  std::uint32_t stream_bytes;
  std::int16_t min_exponent;
  std::uint16_t max_precision;
  std::uint16_t word_bits;
  std::uint8_t codec_version;
  Element element;
};
static_assert(std::has_unique_object_representations_v<Header>);

constexpr int reversible_exponent = ZFP_MIN_EXP - 1;
constexpr int largest_exponent = std::numeric_limits<double>::max_exponent;

Header header_for(Element element, const Tolerance& tolerance, const ZfpLibrary& zfp) {
  // zfp's precision counts from a block's largest value, and its transform loses a few bits.
  constexpr int spare_bits = 6;
  int exponent = tolerance.allows_loss() ? ZFP_MIN_EXP : reversible_exponent;
  int precision = ZFP_MAX_PREC;
  if (tolerance.absolute > 0) {
    exponent = std::clamp(std::ilogb(tolerance.absolute), ZFP_MIN_EXP, largest_exponent);
  } else if (tolerance.relative > 0) {
    precision = std::min(precision, spare_bits - std::ilogb(tolerance.relative));
  }
  return {.min_exponent = static_cast<std::int16_t>(exponent),
          .max_precision = static_cast<std::uint16_t>(precision),
          .word_bits = static_cast<std::uint16_t>(zfp.word_bits),
          .codec_version = static_cast<std::uint8_t>(zfp.codec_version),
          .element = element};
}

/// Runs zfp between `memory.staging` and `memory.zfp_bits`, which holds whatever it may read or
/// write, and returns the stream's size. Real and imaginary parts are fields of their own.
template <class Call>
std::size_t run_zfp(Call call, const Header& header, std::size_t words, Workspace::Memory& memory) {
  const ZfpLibrary& zfp = *zfp_library();
  if (!memory.zfp_bitstream) {
    memory.zfp_bitstream.reset(zfp.open(memory.zfp_bits.data(), memory.zfp_bits.size()));
    if (!memory.zfp_bitstream) return 0;
  }
  zfp.rewind(memory.zfp_bitstream.get());
  zfp_stream stream{.minbits = ZFP_MIN_BITS,
                    .maxbits = ZFP_MAX_BITS,
                    .maxprec = header.max_precision,
                    .minexp = header.min_exponent,
                    .stream = memory.zfp_bitstream.get()};
  const std::size_t word_bytes = word_bytes_of(header.element);
  const std::size_t parts = words_per_element(header.element);
  std::size_t stream_bytes = 0;
  // zfp crashes on an empty field.
  for (std::size_t part = 0; part < std::min(parts, words); ++part) {
    zfp_field field{.type = word_bytes == sizeof(float) ? zfp_type_float : zfp_type_double,
                    .nx = (words - part + parts - 1) / parts,
                    .sx = static_cast<std::ptrdiff_t>(parts),
                    .data = &memory.staging[part * word_bytes]};
    stream_bytes = call(&stream, &field);
  }
  return stream_bytes;
}

/// Whether `value` is not finite, a fill value, or so large that its type has no other number
/// within the tolerance, or nearly.
template <class R>
bool must_be_exact(R value, const Tolerance& tolerance) {
  return !(value > tolerance.floor && value < tolerance.ceiling) ||
         (tolerance.absolute > 0 &&
          std::abs(value) * std::numeric_limits<R>::epsilon() > tolerance.absolute);
}

template <class Word>
bool is_acceptable(Word original, Word decoded, const Tolerance& tolerance) {
  if (original == decoded) return true;
  const double value = std::bit_cast<Real<Word>>(original);
  if (!tolerance.allows_loss() || !std::isnormal(std::bit_cast<Real<Word>>(original))) return false;
  if (tolerance.keeps_whole_numbers && is_kept_whole_number(value)) return false;
  if (must_be_exact(std::bit_cast<Real<Word>>(original), tolerance)) return false;
  // Rounding is monotonic, so a strict inequality of rounded sides holds for the true ones too.
  const double error = std::abs(std::bit_cast<Real<Word>>(decoded) - value);
  return (tolerance.absolute <= 0 || error < tolerance.absolute) &&
         (tolerance.relative <= 0 || error < tolerance.relative * std::abs(value));
}

/// Copies the chunk for zfp. Values that would ruin their neighbours give way to the one before.
template <class Word>
void stage_tame_values(ConstBytes chunk, const Tolerance& tolerance, Workspace::Memory& memory) {
  Writer(memory.staging.data()).append(chunk);
  if (!tolerance.allows_loss()) return;
  Real<Word> tame = 0;
  for (std::size_t at = 0; at + sizeof(Word) <= chunk.size(); at += sizeof(Word)) {
    const auto value = load_as<Real<Word>>(&chunk[at]);
    if (!must_be_exact(value, tolerance)) tame = value;
    store_as(&memory.staging[at], tame);
  }
}

template <class Word>
std::size_t encode_words(Header header, const Tolerance& tolerance, ConstBytes chunk, Bytes frame,
                         Workspace::Memory& memory) {
  const std::size_t words = chunk.size() / sizeof(Word);
  stage_tame_values<Word>(chunk, tolerance, memory);
  const std::size_t stream_bytes = run_zfp(zfp_library()->compress, header, words, memory);
  const std::size_t front_bytes = sizeof(Format) + sizeof header + stream_bytes;
  if (stream_bytes == 0 || front_bytes >= frame_limit(frame)) return 0;
  header.stream_bytes = static_cast<std::uint32_t>(stream_bytes);
  Writer out(frame.data());
  out.put(Format::zfp);
  out.put(header);
  out.append(Bytes(memory.zfp_bits).first(stream_bytes));

  if (run_zfp(zfp_library()->decompress, header, words, memory) != stream_bytes) return 0;
  for (std::size_t at = 0; at < words * sizeof(Word); at += sizeof(Word)) {
    const auto original = load_as<Word>(&chunk[at]);
    const bool right = is_acceptable(original, load_as<Word>(&memory.staging[at]), tolerance);
    if (!right && original == accepted<Word>) return 0;
    store_as(&memory.staging[at], right ? accepted<Word> : original);
  }
  const std::size_t correction_bytes =
      encode_packed({.word_bytes = sizeof(Word), .fill = accepted<Word>},
                    Bytes(memory.staging).first(chunk.size()), frame.subspan(front_bytes), memory);
  return correction_bytes == 0 ? 0 : front_bytes + correction_bytes;
}

template <class Word>
void fill_in_accepted(const std::byte* decoded, Bytes chunk) {
  for (std::size_t at = 0; at + sizeof(Word) <= chunk.size(); at += sizeof(Word)) {
    if (load_as<Word>(&chunk[at]) == accepted<Word>) {
      store_as(&chunk[at], load_as<Word>(decoded + at));
    }
  }
}

}  // namespace

bool zfp_available() { return zfp_library() != nullptr; }

std::size_t encode_zfp(Element element, const Tolerance& tolerance, ConstBytes chunk, Bytes frame,
                       Workspace::Memory& memory) {
  const ZfpLibrary* zfp = zfp_library();
  if (zfp == nullptr) return 0;
  const Header header = header_for(element, tolerance, *zfp);
  return word_bytes_of(element) == 4
             ? encode_words<std::uint32_t>(header, tolerance, chunk, frame, memory)
             : encode_words<std::uint64_t>(header, tolerance, chunk, frame, memory);
}

bool decode_zfp(Reader body, Bytes chunk, Workspace::Memory& memory) {
  const auto header = body.get<Header>();
  const ConstBytes stream = body.take(header.stream_bytes);
  const ZfpLibrary* zfp = zfp_library();
  if (stream.empty() || zfp == nullptr || header.word_bits != zfp->word_bits ||
      header.codec_version != zfp->codec_version || !is_floating(header.element) ||
      header.element > Element::c64 || header.max_precision == 0 ||
      header.max_precision > ZFP_MAX_PREC || header.min_exponent < reversible_exponent ||
      header.min_exponent > largest_exponent) {
    return false;
  }
  const std::size_t word_bytes = word_bytes_of(header.element);
  Writer(memory.zfp_bits.data()).append(stream);
  if (run_zfp(zfp->decompress, header, chunk.size() / word_bytes, memory) != stream.size() ||
      body.get<Format>() != Format::packed || !decode_packed(body, chunk, memory)) {
    return false;
  }
  (word_bytes == 4 ? fill_in_accepted<std::uint32_t>
                   : fill_in_accepted<std::uint64_t>)(memory.staging.data(), chunk);
  return true;
}

}  // namespace venturi
