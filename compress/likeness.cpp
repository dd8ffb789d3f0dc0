#include "compress/likeness.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

namespace venturi {
namespace {

/// Signs that some true reals also show are counted in windows, so that a long message cannot hide
/// a stretch of something else.
constexpr std::size_t window_bytes = 2048;
constexpr std::uint32_t without_sign = 0x7fffffff;

std::uint32_t half_at(ConstBytes data, std::size_t offset) {
  std::uint32_t half = 0;
  std::memcpy(&half, data.data() + offset, sizeof half);
  return half;
}

constexpr bool is_within(std::uint32_t value, std::uint32_t lowest, std::uint32_t highest) {
  return value - lowest <= highest - lowest;
}

constexpr bool is_word_character(std::uint32_t c) {
  return is_within(c | 0x20, 'a', 'z') || is_within(c, '0', '9') || c == ' ' || c == '_';
}

constexpr bool is_part_of_a_name(std::uint32_t half) {
  return is_word_character(half & 0xff) && is_word_character(half >> 8 & 0xff) &&
         is_word_character(half >> 16 & 0xff) && is_word_character(half >> 24);
}

/// All four bytes are from 0x20 to 0x7f.
constexpr bool is_ascii_text(std::uint32_t half) {
  return (half & 0x80808080) == 0 && ((half + 0x60606060) & 0x80808080) == 0x80808080;
}

// The loops below use & and | in place of && and ||, so that compilers vectorise them.
// NOLINTBEGIN(readability-implicit-bool-conversion)

/// An integer in a word's upper half makes it tiny if positive, and huge or NaN if negative. So do
/// the random bits of a double that is out of line, more often than not.
bool window_looks_like_doubles(ConstBytes window) {
  // About 1e-100 and 1e38.
  constexpr std::uint32_t smallest = (1023U - 332) << 20;
  constexpr std::uint32_t largest = (1023U + 127) << 20;
  std::uint32_t foreign = 0;
  std::uint32_t may_be_names = 0;
  for (std::size_t at = 0; at + 8 <= window.size(); at += 8) {
    const std::uint32_t low = half_at(window, at);
    const std::uint32_t high = half_at(window, at + 4);
    const std::uint32_t magnitude = high & without_sign;
    // Equal halves are two equal floats or integers.
    foreign |=
        ((magnitude | low) != 0) & (!is_within(magnitude, smallest, largest) | (low == high));
    may_be_names |= is_ascii_text(low) & is_ascii_text(high);
  }
  if (foreign != 0) return false;
  // Only a word whose magnitude is unusual is taken for a name on its own.
  for (std::size_t at = 0; may_be_names != 0 && at + 8 <= window.size(); at += 8) {
    const std::uint32_t high = half_at(window, at + 4);
    if (high >> 24 != 'A' && is_part_of_a_name(high) && is_part_of_a_name(half_at(window, at))) {
      return false;
    }
  }
  // A float in the upper half makes a fine double. Then the lower half gives it away, as a small
  // integer or as a float of like size. One in 25 true doubles looks so, and a repeated one counts
  // once.
  std::uint32_t suspects = 0;
  for (std::size_t at = 8; at + 8 <= window.size(); at += 8) {
    const std::uint32_t low = half_at(window, at);
    const std::uint32_t high = half_at(window, at + 4);
    const std::uint32_t exponent_gap = (low >> 23 & 0xff) - (high >> 23 & 0xff);
    const bool is_widened_float = low << 3 == 0;
    const bool is_repeated = (low == half_at(window, at - 8)) & (high == half_at(window, at - 4));
    suspects +=
        ((exponent_gap + 4 <= 8) | (low < 1U << 24) | (is_ascii_text(low) & is_ascii_text(high))) &
        !is_widened_float & !is_repeated;
  }
  return suspects < 8 + window.size() / 8 / 11;
}

bool window_looks_like_floats(ConstBytes window) {
  // About 1e-30 and 1e19.
  constexpr std::uint32_t smallest = (127U - 100) << 23;
  constexpr std::uint32_t largest = (127U + 64) << 23;
  std::uint32_t foreign = 0;
  std::uint32_t texts = 0;
  for (std::size_t at = 0; at + 4 <= window.size(); at += 4) {
    const std::uint32_t word = half_at(window, at);
    const std::uint32_t magnitude = word & without_sign;
    foreign |= (magnitude != 0) & !is_within(magnitude, smallest, largest);
    texts += is_ascii_text(word);
  }
  // A double with few digits is a zero and then a float.
  std::uint32_t short_doubles = 0;
  for (std::size_t at = 0; at + 8 <= window.size(); at += 8) {
    short_doubles += (half_at(window, at) == 0) & (half_at(window, at + 4) != 0);
  }
  const std::size_t words = window.size() / 4;
  return foreign == 0 && texts < 8 + words / 2 && short_doubles < 4 + words / 4;
}
// NOLINTEND(readability-implicit-bool-conversion)

/// Each 32 bits, as a signed number, are no further from zero than `limit`.
bool has_only_integers_up_to(std::uint32_t limit, ConstBytes data) {
  for (std::size_t at = 0; at + 4 <= data.size(); at += 4) {
    if (half_at(data, at) + limit > 2 * limit) return false;
  }
  return true;
}

}  // namespace

bool looks_like(Element real, ConstBytes data) {
  const auto accepts = is_single(real) ? window_looks_like_floats : window_looks_like_doubles;
  for (std::size_t at = 0; at < data.size(); at += window_bytes) {
    if (!accepts(data.subspan(at, std::min(window_bytes, data.size() - at)))) return false;
  }
  return true;
}

Likeness likeness_of(ConstBytes data) {
  if (has_only_integers_up_to(0, data)) return Likeness::zeros;
  if (looks_like(Element::f64, data)) return Likeness::doubles;
  if (looks_like(Element::f32, data)) return Likeness::floats;
  return has_only_integers_up_to(1U << 28, data) ? Likeness::integers : Likeness::mixture;
}

}  // namespace venturi
