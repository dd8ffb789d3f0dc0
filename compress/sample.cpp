#include "compress/sample.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <limits>
#include <utility>

#include "compress/element.h"
#include "compress/packed.h"

namespace venturi {
namespace {

constexpr std::size_t windows = 8;
constexpr std::size_t largest_element_bytes = 16;
// Odd, so that it meets both parts of complex numbers.
constexpr std::size_t visit_every = 7;

template <class Word>
std::optional<Word> vote_for_fill(ConstBytes sample) {
  constexpr std::size_t back = 2 * sizeof(Word);
  Word leader = 0;
  int lead = 0;
  for (std::size_t at = back; at + sizeof(Word) <= sample.size();
       at += visit_every * sizeof(Word)) {
    const auto word = load_as<Word>(&sample[at]);
    if (word != load_as<Word>(&sample[at - back])) continue;
    if (lead == 0) leader = word;
    lead += word == leader ? 1 : -1;
  }
  return lead > 0 ? std::optional(leader) : std::nullopt;
}

template <class Word>
Traits examine(ConstBytes sample) {
  constexpr int mantissa = mantissa_bits<Word>;
  constexpr Word implicit_bit = Word{1} << mantissa;
  constexpr int exponent_of_one = std::numeric_limits<Real<Word>>::max_exponent - 1;
  // Stray fill values and NaN will be escapes, and should not rule a step out.
  constexpr int largest_ordinary = exponent_of_one + 60;

  const std::optional<Word> fill = vote_for_fill<Word>(sample);
  Word in_any = 0;
  Word in_all = ~Word{0};
  Word smallest = ~Word{0};
  Word largest = 0;
  // The three lowest, in rising order.
  std::array<int, 3> lowest_bits{INT_MAX, INT_MAX, INT_MAX};
  int highest_bit = 0;
  for (std::size_t at = 0; at + sizeof(Word) <= sample.size(); at += visit_every * sizeof(Word)) {
    const auto word = load_as<Word>(&sample[at]);
    if (word == 0 || word == fill) continue;
    in_any |= word;
    in_all &= word;
    const Word magnitude = word & ~sign_bit<Word>;
    smallest = std::min(smallest, magnitude);
    largest = std::max(largest, magnitude);
    const auto exponent = static_cast<int>(magnitude >> mantissa);
    if (exponent == 0 || exponent > largest_ordinary) continue;
    highest_bit = std::max(highest_bit, exponent);
    int bit = exponent - mantissa + std::countr_zero(word | implicit_bit);
    for (int& lowest : lowest_bits)
      bit = std::max(bit, std::exchange(lowest, std::min(lowest, bit)));
  }

  Traits traits{.fill = fill, .mixed_signs = ((in_any ^ in_all) & sign_bit<Word>) != 0};
  const Word fill_exponent = (fill.value_or(0) & ~sign_bit<Word>) >> mantissa;
  traits.fill_stands_apart =
      fill_exponent + 1 < smallest >> mantissa || fill_exponent > (largest >> mantissa) + 1;
  if (in_any != 0) {
    traits.unused_bits = static_cast<std::uint8_t>(std::countr_zero(in_any | implicit_bit));
  }
  // Values that were rounded before lie on a grid, but for their two extremes.
  const auto is_modest = [&](int bit) {
    return bit != INT_MAX && highest_bit - bit < mantissa - 1;
  };
  const int lowest_bit = is_modest(lowest_bits[0]) ? lowest_bits[0] : lowest_bits[2];
  if (is_modest(lowest_bit)) {
    const double step = std::ldexp(1.0, lowest_bit - exponent_of_one);
    if (is_usable_step(Mapping::fixed_point, step, sizeof(Word))) traits.step = step;
  }
  return traits;
}

template <class Word>
bool rounds_common_extreme(const Packing& grid, ConstBytes values) {
  // In a smaller chunk the guess would cost all data more than a twentieth of its time.
  constexpr std::size_t least_bytes = std::size_t{32} << 10;
  if (values.size() < least_bytes) return false;
  // The first tile is about to be read anyway, while any other place would take long to arrive.
  values = values.first(tile_words * sizeof(Word));
  // Odd, lest all visits meet the same column of a matrix.
  constexpr std::size_t distance = 127 * sizeof(Word);
  const auto visit = [&](auto use) {
    for (std::size_t at = 0; at + sizeof(Word) <= values.size(); at += distance) {
      use(load_as<Real<Word>>(&values[at]));
    }
  };
  Real<Word> lowest = std::numeric_limits<Real<Word>>::infinity();
  Real<Word> highest = -lowest;
  visit([&](Real<Word> value) {
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  });
  int lows = 0;
  int highs = 0;
  visit([&](Real<Word> value) {
    lows += value == lowest;
    highs += value == highest;
  });
  const auto is_rounded = [&](Real<Word> value) {
    return std::isnormal(value) && std::bit_cast<Word>(value) != grid.fill &&
           std::abs(value) < std::ldexp(grid.step, mantissa_bits<Word> - 1) &&
           !(sizeof(Word) == 8 && is_kept_whole_number(value));
  };
  return (lows > 1 && is_rounded(lowest)) || (highs > 1 && is_rounded(highest));
}

/// Whether more than `excused` of every `distance`-th value are no multiples of `step`.
template <class Word>
bool has_values_off_grid(ConstBytes values, double step, std::size_t distance,
                         std::optional<std::uint64_t> fill, int excused) {
  for (std::size_t at = 0; at + sizeof(Word) <= values.size(); at += distance * sizeof(Word)) {
    const double multiple = load_as<Real<Word>>(&values[at]) / step;
    const bool is_off = std::rint(multiple) != multiple && load_as<Word>(&values[at]) != fill;
    if (is_off && --excused < 0) return true;
  }
  return false;
}

template <class Word>
bool is_as_coarse_as(double step, ConstBytes values, Bytes room) {
  // The first few values rule most data out, and are about to be read anyway.
  const ConstBytes first = values.first(std::min<std::size_t>(values.size(), 256));
  const double below = std::ldexp(1.0, std::ilogb(step));
  // The steps that lossless encoding knows are powers of two.
  const double finest = below < step ? 2 * below : below;
  if (has_values_off_grid<Word>(first, finest, visit_every, {}, 0)) return false;
  const Traits traits = examine<Word>(take_sample(values, room));
  // The sample's few windows may miss a rough patch. Two values may be exact extremes.
  constexpr std::size_t distance = 61;
  return traits.step.value_or(0) >= step &&
         !has_values_off_grid<Word>(values, finest, distance, traits.fill, 2);
}

}  // namespace

ConstBytes take_sample(ConstBytes data, Bytes room) {
  const std::size_t sample_bytes = std::min(
      room.size(), data.size() < 16 * max_sample_bytes ? max_sample_bytes / 2 : max_sample_bytes);
  if (data.size() <= sample_bytes) return data;
  const std::size_t window_bytes = sample_bytes / windows;
  const std::size_t part_bytes = data.size() / windows;
  Writer out(room.data());
  for (std::size_t part = 0; part < windows; ++part) {
    // At another place in each part, lest all windows meet the same column of a matrix.
    const std::size_t place = (part_bytes - window_bytes) / windows * (part * 5 % windows);
    const std::size_t start = part * part_bytes + place;
    out.append(data.subspan(start - start % largest_element_bytes, window_bytes));
  }
  return room.first(sample_bytes);
}

int whole_numbers_off_grid(ConstBytes data, double step) {
  // A few windows, since every other place in memory takes long to arrive.
  constexpr std::size_t places = 4;
  constexpr std::size_t window_bytes = 16 * sizeof(double);
  const std::size_t part_bytes = data.size() / places / sizeof(double) * sizeof(double);
  if (part_bytes < window_bytes) return 0;
  int found = 0;
  for (std::size_t part = 0; part < places; ++part) {
    for (std::size_t at = 0; at < window_bytes; at += sizeof(double)) {
      const auto value = load_as<double>(&data[part * part_bytes + at]);
      const bool whole = value != 0 && is_kept_whole_number(value);
      if (whole && std::rint(value / step) * step != value) ++found;
    }
  }
  return found;
}

bool seems_to_round_common_extreme(const Packing& grid, ConstBytes values) {
  return grid.word_bytes == 4 ? rounds_common_extreme<std::uint32_t>(grid, values)
                              : rounds_common_extreme<std::uint64_t>(grid, values);
}

bool seems_as_coarse_as(const Packing& grid, ConstBytes values, Bytes room) {
  return grid.word_bytes == 4 ? is_as_coarse_as<std::uint32_t>(grid.step, values, room)
                              : is_as_coarse_as<std::uint64_t>(grid.step, values, room);
}

std::optional<std::uint64_t> fill_of(ConstBytes sample, std::size_t word_bytes) {
  if (word_bytes == 4) return vote_for_fill<std::uint32_t>(sample);
  return vote_for_fill<std::uint64_t>(sample);
}

Traits traits_of(ConstBytes sample, std::size_t word_bytes) {
  return word_bytes == 4 ? examine<std::uint32_t>(sample) : examine<std::uint64_t>(sample);
}

}  // namespace venturi
