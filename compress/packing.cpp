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
  double smallest_normal;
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
constexpr unsigned sign_last_flag = 8;

}  // namespace

bool is_usable_step(Mapping mapping, double step, std::size_t word_bytes) {
  const Precision precision = precision_of(word_bytes);
  const double smallest = mapping == Mapping::fixed_point
                              ? std::ldexp(precision.smallest_normal, -precision.mantissa_bits)
                              : precision.smallest_normal;
  return step >= smallest && step <= precision.largest_step;
}

std::optional<Packing> bounded_packing(Element element, const Tolerance& tolerance) {
  if (!tolerance.allows_loss()) return std::nullopt;
  Packing packing{.mapping = Mapping::fixed_point,
                  .word_bytes = word_bytes_of(element),
                  .stride = words_per_element(element),
                  .exact = false,
                  .tolerance = tolerance};
  const Precision precision = precision_of(packing.word_bytes);
  const double absolute = tolerance.absolute > 0
                              ? std::min(tolerance.absolute, precision.largest_step / 2)
                              : precision.largest_step / 2;
  packing.step = std::ldexp(2.0, std::ilogb(absolute));
  if (tolerance.relative > 0) {
    // Rounding to k mantissa bits errs by at most 2^-(k+1) of the value.
    const int kept_bits = -1 - std::ilogb(tolerance.relative);
    if (kept_bits >= precision.mantissa_bits) return std::nullopt;
    packing.mapping = Mapping::relative;
    packing.dropped_bits = static_cast<std::uint8_t>(precision.mantissa_bits - kept_bits);
  } else if (const double step = round_down(2 * absolute, step_bits);
             !tolerance.prefers_power_of_two && step > packing.step &&
             step >= precision.smallest_normal) {
    packing.mapping = Mapping::absolute;
    packing.step = step;
    // One bit fewer than the type has, so that half the smallest step converts exactly too.
    packing.tolerance.absolute = round_down(absolute, precision.mantissa_bits);
  }
  if (!is_usable_step(packing.mapping, packing.step, packing.word_bytes)) return std::nullopt;
  return packing;
}

void write_packing(const Packing& packing, Writer& writer) {
  writer.put(static_cast<std::uint8_t>(static_cast<unsigned>(packing.mapping) |
                                       (packing.word_bytes == 8 ? wide_words_flag : 0) |
                                       (packing.sign_last ? sign_last_flag : 0)));
  writer.put(packing.dropped_bits);
  writer.put(packing.step);
}

std::optional<Packing> read_packing(Reader& reader) {
  const unsigned flags = reader.get<std::uint8_t>();
  Packing packing;
  packing.mapping = static_cast<Mapping>(flags & mapping_mask);
  packing.word_bytes = (flags & wide_words_flag) != 0 ? 8 : 4;
  packing.sign_last = (flags & sign_last_flag) != 0;
  packing.dropped_bits = reader.get<std::uint8_t>();
  packing.step = reader.get<double>();
  const bool valid = !reader.failed() && flags < 2 * sign_last_flag &&
                     packing.dropped_bits <= precision_of(packing.word_bytes).mantissa_bits &&
                     (packing.mapping == Mapping::verbatim ||
                      is_usable_step(packing.mapping, packing.step, packing.word_bytes));
  return valid ? std::optional(packing) : std::nullopt;
}

}  // namespace venturi
