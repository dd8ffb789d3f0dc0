#include "compress/likeness.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "compress/frame.h"
#include "compress/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compress/likeness.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// Plain loops, which the compiler vectorises for each instruction set.
HWY_BEFORE_NAMESPACE();
namespace venturi::HWY_NAMESPACE {
namespace {

/// A few true reals look like something else by chance, so such words are counted against a limit.
/// Each window has its own count, lest a long message hide a stretch of other data.
constexpr std::size_t window_bytes = 2048;
constexpr std::uint32_t without_sign = 0x7fffffff;

/// A window's whole 8-byte words. Compilers vectorise loops over their halves only if these lie
/// apart.
struct SplitWords {
  explicit SplitWords(ConstBytes window) : count(window.size() / sizeof(std::uint64_t)) {
    for (std::size_t i = 0; i < count; ++i) {
      const auto word = load_as<std::uint64_t>(&window[i * sizeof(std::uint64_t)]);
      lows[i] = static_cast<std::uint32_t>(word);
      highs[i] = static_cast<std::uint32_t>(word >> 32);
    }
  }

  std::size_t count;
  std::array<std::uint32_t, window_bytes / sizeof(std::uint64_t)> lows;
  std::array<std::uint32_t, window_bytes / sizeof(std::uint64_t)> highs;
};

constexpr bool is_within(std::uint32_t value, std::uint32_t lowest, std::uint32_t highest) {
  return value - lowest <= highest - lowest;
}

constexpr bool are_near(std::uint32_t a, std::uint32_t b, std::uint32_t distance) {
  return is_within(a, b - distance, b + distance);
}

constexpr std::uint32_t float_exponent(std::uint32_t half) { return half >> 23 & 0xff; }

/// From about 1e-30 to 1e19.
constexpr bool has_plausible_float_magnitude(std::uint32_t half) {
  return is_within(half & without_sign, (127U - 100) << 23, (127U + 64) << 23);
}

constexpr bool is_word_character(std::uint32_t c) {
  return is_within(c | 0x20, 'a', 'z') || is_within(c, '0', '9') || c == ' ' || c == '_';
}

constexpr bool is_part_of_a_name(std::uint32_t half) {
  return is_word_character(half & 0xff) && is_word_character(half >> 8 & 0xff) &&
         is_word_character(half >> 16 & 0xff) && is_word_character(half >> 24);
}

// The code below uses & and | in place of && and ||, so that compilers vectorise its loops.
// NOLINTBEGIN(readability-implicit-bool-conversion)

/// All four bytes are from 0x20 to 0x7f.
constexpr bool is_ascii_text(std::uint32_t half) {
  return ((half + 0x60606060) & ~half & 0x80808080) == 0x80808080;
}

constexpr bool is_ascii_text(std::uint32_t low, std::uint32_t high) {
  const bool starts_as_text = is_ascii_text(low);
  return starts_as_text & is_ascii_text(high);
}

/// One true double in 16,000 spells a name, but its neighbours are then of its own magnitude.
bool has_name(const SplitWords& words) {
  const auto spells_name = [&](std::size_t i) {
    // The first test is quicker, and rules out nearly all.
    return is_ascii_text(words.lows[i], words.highs[i]) && is_part_of_a_name(words.highs[i]) &&
           is_part_of_a_name(words.lows[i]);
  };
  const auto magnitude = [&](std::size_t i) { return words.highs[i] >> 24 & 0x7f; };
  for (std::size_t i = 0; i < words.count; ++i) {
    const auto is_like = [&](std::size_t other) {
      return are_near(magnitude(other), magnitude(i), 1) && !spells_name(other);
    };
    if (spells_name(i) && !(i > 0 && is_like(i - 1)) && !(i + 1 < words.count && is_like(i + 1))) {
      return true;
    }
  }
  return false;
}

/// The lower half of a double such as 0.1 or 1/3, whose digits recur up to the rounded last one.
constexpr bool has_recurring_digits(std::uint32_t half) {
  return (half >> 16 == (half >> 8 & 0xffff)) & (half >> 24 != 0);
}

/// An integer in a word's upper half makes it tiny if positive, and huge or NaN if negative. So do
/// the random bits of a misaligned double, more often than not.
bool has_only_plausible_doubles(const SplitWords& words) {
  // About 1e-100 and 1e38.
  constexpr std::uint32_t smallest = (1023U - 332) << 20;
  constexpr std::uint32_t largest = (1023U + 127) << 20;
  std::uint32_t foreign = 0;
  std::uint32_t may_be_names = 0;
  for (std::size_t i = 0; i < words.count; ++i) {
    const std::uint32_t low = words.lows[i];
    const std::uint32_t high = words.highs[i];
    const std::uint32_t magnitude = high & without_sign;
    // Equal halves are two equal floats or integers.
    foreign |=
        ((magnitude | low) != 0) & (!is_within(magnitude, smallest, largest) | (low == high));
    may_be_names |= is_ascii_text(low, high);
  }
  return foreign == 0 && (may_be_names == 0 || !has_name(words));
}

/// A float in a word's upper half makes a plausible double, so only the lower half can give it
/// away. In most true doubles that half is as good as random.
bool has_values_in_lower_halves(const SplitWords& words) {
  // A small integer, text, or a float of the upper half's size. One in 25 true doubles looks so.
  std::uint32_t suspects = 0;
  // A float of the same size as in the word before. One in 200 true doubles looks so.
  std::uint32_t followers = 0;
  for (std::size_t i = 1; i < words.count; ++i) {
    const std::uint32_t low = words.lows[i];
    const std::uint32_t high = words.highs[i];
    const bool low_changes = low != words.lows[i - 1];
    const bool high_changes = high != words.highs[i - 1];
    const bool is_widened_float = low << 3 == 0;
    const bool is_telling = !is_widened_float & !has_recurring_digits(low);
    const bool is_like_high = are_near(float_exponent(low), float_exponent(high), 4);
    const bool is_like_previous =
        are_near(float_exponent(low), float_exponent(words.lows[i - 1]), 1);
    // A repeated word counts once.
    suspects += (is_like_high | (low < 1U << 24) | is_ascii_text(low, high)) & is_telling &
                (low_changes | high_changes);
    // Doubles that differ only in their last digits have similar lower halves too.
    followers += is_like_previous & has_plausible_float_magnitude(low) & is_telling & low_changes &
                 high_changes;
  }
  return suspects >= 8 + words.count / 11 || followers >= 8 + words.count * 3 / 4;
}

bool window_looks_like_doubles(ConstBytes window) {
  const SplitWords words(window);
  return has_only_plausible_doubles(words) && !has_values_in_lower_halves(words);
}

/// Both halves of a double can be plausible floats if it has few digits, or recurring ones.
bool has_many_simple_doubles(const SplitWords& words) {
  std::uint32_t found = 0;
  for (std::size_t i = 0; i < words.count; ++i) {
    const std::uint32_t low = words.lows[i];
    const std::uint32_t high = words.highs[i];
    found += ((low == 0) | has_recurring_digits(low)) & (high != 0);
  }
  return found >= 4 + words.count / 2;
}

bool window_looks_like_floats(ConstBytes window) {
  std::uint32_t foreign = 0;
  std::uint32_t texts = 0;
  for (std::size_t at = 0; at + 4 <= window.size(); at += 4) {
    const auto word = load_as<std::uint32_t>(&window[at]);
    foreign |= ((word & without_sign) != 0) & !has_plausible_float_magnitude(word);
    texts += is_ascii_text(word);
  }
  const std::size_t floats = window.size() / 4;
  return foreign == 0 && texts < 8 + floats / 2 && !has_many_simple_doubles(SplitWords(window));
}
// NOLINTEND(readability-implicit-bool-conversion)

}  // namespace

bool all_windows_look_like(Element real, ConstBytes data) {
  const auto accepts = is_single(real) ? window_looks_like_floats : window_looks_like_doubles;
  for (std::size_t at = 0; at < data.size(); at += window_bytes) {
    if (!accepts(data.subspan(at, std::min(window_bytes, data.size() - at)))) return false;
  }
  return true;
}

}  // namespace venturi::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace venturi {

HWY_EXPORT(all_windows_look_like);

namespace {

/// Taken 32 bits at a time, which also suits integers of 64.
bool has_only_small_integers(ConstBytes data) {
  constexpr std::uint32_t limit = 1U << 28;
  for (std::size_t at = 0; at + 4 <= data.size(); at += 4) {
    if (load_as<std::uint32_t>(&data[at]) + limit > 2 * limit) return false;
  }
  return true;
}

}  // namespace

bool looks_like(Element real, ConstBytes data) {
  return HWY_DYNAMIC_DISPATCH(all_windows_look_like)(real, data);
}

bool is_all_zeros(ConstBytes data) {
  // Each byte equals the next.
  return data.empty() || (data[0] == std::byte{} &&
                          std::memcmp(data.data(), data.data() + 1, data.size() - 1) == 0);
}

Likeness likeness_of(ConstBytes data) {
  if (is_all_zeros(data)) return Likeness::zeros;
  if (looks_like(Element::f64, data)) return Likeness::doubles;
  if (looks_like(Element::f32, data)) return Likeness::floats;
  return has_only_small_integers(data) ? Likeness::integers : Likeness::mixture;
}

}  // namespace venturi
#endif
