#include "compress/packing.h"

#include <algorithm>
#include <cmath>

#include "compress/element.h"

namespace venturi {
namespace {

// A step has so few significant bits that its multiples, and their sums, are exact.
constexpr int step_bits = 4;

struct Precision {
  int mantissa_bits;
  double smallest_step;
  /// Leaves 2^(mantissa_bits + 1) steps finite.
  double largest_step;
};

constexpr Precision precision_of(std::size_t word_bytes) {
  return word_bytes == sizeof(float) ? Precision{mantissa_bits<std::uint32_t>, 0x1p-126, 0x1p103}
                                     : Precision{mantissa_bits<std::uint64_t>, 0x1p-1022, 0x1p970};
}

double round_down(double positive, int significant_bits) {
  const int cleared = std::numeric_limits<double>::digits - significant_bits;
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(positive) >> cleared << cleared);
}

// The bits of a frame's second byte.
constexpr unsigned mapping_mask = 3;
constexpr unsigned wide_words_flag = 4;
constexpr unsigned pairs_flag = 8;
constexpr unsigned sign_last_flag = 16;

}  // namespace

bool is_usable_step(double step, std::size_t word_bytes) {
  const Precision precision = precision_of(word_bytes);
  return step >= precision.smallest_step && step <= precision.largest_step;
}

std::optional<Packing> bounded_packing(Element element, Bound bound) {
  if (!is_floating(element) || !bound.allows_loss() || bound.range > 0) return std::nullopt;
  Packing packing{
      .word_bytes = word_bytes_of(element), .stride = words_per_element(element), .exact = false};
  const Precision precision = precision_of(packing.word_bytes);
  const double absolute = bound.absolute > 0 ? std::min(bound.absolute, precision.largest_step / 2)
                                             : precision.largest_step / 2;
  if (bound.relative > 0) {
    // Rounding to k mantissa bits errs by at most 2^-(k+1) of the value.
    const int kept_bits = -1 - std::ilogb(std::min(bound.relative, 0.5));
    if (kept_bits >= precision.mantissa_bits) return std::nullopt;
    packing.mapping = Mapping::relative;
    packing.dropped_bits = static_cast<std::uint8_t>(precision.mantissa_bits - kept_bits);
    packing.step = round_down(2 * absolute, 1);
  } else {
    packing.mapping = Mapping::absolute;
    packing.step = round_down(2 * absolute, step_bits);
    // One bit fewer than the type has, so that half the smallest step converts exactly too.
    packing.tolerance = round_down(absolute, precision.mantissa_bits);
  }
  if (!is_usable_step(packing.step, packing.word_bytes)) return std::nullopt;
  return packing;
}

void write_packing(const Packing& packing, Writer& writer) {
  writer.put(static_cast<std::uint8_t>(
      static_cast<unsigned>(packing.mapping) | (packing.word_bytes == 8 ? wide_words_flag : 0) |
      (packing.stride == 2 ? pairs_flag : 0) | (packing.sign_last ? sign_last_flag : 0)));
  writer.put(packing.dropped_bits);
  // The upper half of the double holds all of a step's bits.
  writer.put(static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(packing.step) >> 32));
}

std::optional<Packing> read_packing(Reader& reader) {
  const unsigned flags = reader.get<std::uint8_t>();
  Packing packing;
  packing.mapping = static_cast<Mapping>(flags & mapping_mask);
  packing.word_bytes = (flags & wide_words_flag) != 0 ? 8 : 4;
  packing.stride = (flags & pairs_flag) != 0 ? 2 : 1;
  packing.sign_last = (flags & sign_last_flag) != 0;
  packing.dropped_bits = reader.get<std::uint8_t>();
  packing.step = std::bit_cast<double>(std::uint64_t{reader.get<std::uint32_t>()} << 32);
  const bool valid =
      !reader.failed() && flags < 2 * sign_last_flag && packing.mapping <= Mapping::relative &&
      packing.dropped_bits <= precision_of(packing.word_bytes).mantissa_bits &&
      (packing.mapping == Mapping::verbatim || is_usable_step(packing.step, packing.word_bytes));
  return valid ? std::optional(packing) : std::nullopt;
}

}  // namespace venturi
