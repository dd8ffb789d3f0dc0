// A record's length is the lag at which the data differs least. Most data has no records, so one
// short window is tried first, and only what passes that is looked at in several others.
#include "compress/records.h"

#include <array>
#include <bit>

#include "compress/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compress/records.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compress/lanes-inl.h"

// Highway includes this file once for each instruction set.
#ifndef VENTURI_RECORDS_SHARED
#define VENTURI_RECORDS_SHARED
namespace venturi {

/// Typed data is measured in 32-bit words, whatever the element.
inline constexpr std::size_t lag_word_bytes = sizeof(std::uint32_t);
inline constexpr std::size_t word_lags = max_record_bytes / lag_word_bytes;
/// Under 256, so that a byte can count the bytes of a window.
inline constexpr std::size_t lag_window_bytes = 240;
inline constexpr int cost_fraction_bits = 4;

/// The bits that differences take at each lag, from one byte or one field on. Words have two such
/// lists, for the even fields and for the odd ones.
using LagCosts = std::array<std::int32_t, max_record_bytes>;

}  // namespace venturi
#endif

HWY_BEFORE_NAMESPACE();
namespace venturi::HWY_NAMESPACE {

/// Untyped fields may lie at any offset, so all that counts is whether a byte repeats.
void add_byte_costs(const std::byte* window, LagCosts& costs) {
  using Byte = std::uint8_t;
  const Tag<Byte> tag;
  std::array<Byte, max_record_bytes> repeats;
  for (std::size_t lag = 0; lag < repeats.size(); lag += lanes<Byte>) {
    auto count = hn::Zero(tag);
    HWY_UNROLL(8)
    for (std::size_t at = 0; at < lag_window_bytes; ++at) {
      const auto same =
          hn::Eq(load<Byte>(window + at + 1 + lag), splat(load_as<Byte>(window + at)));
      count = hn::Sub(count, hn::VecFromMask(tag, same));
    }
    hn::StoreU(count, tag, &repeats[lag]);
  }
  for (std::size_t lag = 0; lag < repeats.size(); ++lag) {
    costs[lag] += (static_cast<std::int32_t>(lag_window_bytes) - repeats[lag]) * 8
                  << cost_fraction_bits;
  }
}

/// A field of 8 bytes counts as two words, each with a cost of its own.
template <class Field>
void add_field_costs(const std::byte* window, LagCosts& costs) {
  using Word = std::uint32_t;
  const hn::RebindToSigned<Tag<Word>> tag;
  const RealTag<Word> real;
  // A float's bits are its logarithm. Packing takes about 3 bits more than a difference's, for the
  // sign and for the largest of its group.
  const auto bias = hn::Set(tag, (127 - 3) << cost_fraction_bits);
  constexpr int shift = mantissa_bits<Word> - cost_fraction_bits;
  for (std::size_t parity = 0; parity < 2; ++parity) {
    for (std::size_t word = 0; word < word_lags; word += lanes<Word>) {
      std::int32_t* const sums = &costs[parity * word_lags + word];
      auto sum = hn::LoadU(tag, sums);
      HWY_UNROLL(5)
      for (std::size_t pair = 0; pair < lag_window_bytes / (2 * sizeof(Field)); ++pair) {
        const std::byte* field = window + (2 * pair + parity) * sizeof(Field);
#if HWY_TARGET == HWY_SCALAR
        const auto own = load<Word>(field + word * sizeof(Word) % sizeof(Field));
#else
        const auto own = hn::BitCast(Tag<Word>(), splat(load_as<Field>(field)));
#endif
        const auto apart = hn::Sub(load<Word>(field + sizeof(Field) + word * sizeof(Word)), own);
        const auto size = hn::BitCast(tag, hn::Abs(hn::ConvertTo(real, hn::BitCast(tag, apart))));
        sum = hn::Add(sum, hn::Sub(hn::Max(hn::ShiftRight<shift>(size), bias), bias));
      }
      hn::StoreU(sum, tag, sums);
    }
  }
}

void add_word_costs(const std::byte* window, std::size_t field_bytes, LagCosts& costs) {
  (field_bytes == 4 ? add_field_costs<std::uint32_t> : add_field_costs<std::uint64_t>)(window,
                                                                                       costs);
}

/// Turns values into integers that differ as their codes on the grid do.
template <class Word>
void approximate_codes(const Packing& grid, const std::byte* values, Bytes codes) {
  const RealTag<Word> real;
  const auto rounder =
      hn::Set(real, static_cast<Real<Word>>(grid.step * (Word{3} << (mantissa_bits<Word> - 1))));
  const bool relative = grid.mapping == Mapping::relative;
  const int dropped_bits = grid.dropped_bits;
  for (std::size_t at = 0; at < codes.size(); at += sizeof(Words<Word>)) {
    const auto words = load<Word>(values + at);
    // Doubling a word leaves out its sign.
    store<Word>(relative ? hn::ShiftRightSame(hn::Add(words, words), dropped_bits)
                         : hn::BitCast(Tag<Word>(), hn::Add(hn::BitCast(real, words), rounder)),
                &codes[at]);
  }
}

void approximate_on_target(const Packing& grid, const std::byte* values, Bytes codes) {
  (grid.word_bytes == 4 ? approximate_codes<std::uint32_t>
                        : approximate_codes<std::uint64_t>)(grid, values, codes);
}

}  // namespace venturi::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace venturi {

HWY_EXPORT(add_byte_costs);
HWY_EXPORT(add_word_costs);
HWY_EXPORT(approximate_on_target);

namespace {

constexpr std::size_t confirming_windows = 6;
// Costs that are closer than this factor, or than this many bits a word, differ by chance.
constexpr double chance_factor = 1.05;
constexpr double chance_bits = 0.4;
// Plain packing serves two interleaved columns as well, unless it is this much above their cost.
constexpr double uneven_pair_factor = 1.2;

/// The width of one packed group of differences between fields that lie `distance` bytes apart.
unsigned group_width(const std::byte* field, std::size_t field_bytes, std::size_t distance) {
  constexpr std::size_t group = 16;
  const std::size_t spare_bits = 8 * (sizeof(std::uint64_t) - field_bytes);
  std::uint64_t spread = 0;
  for (std::size_t i = 0; i < group; ++i, field += distance) {
    const std::uint64_t delta =
        (load_as<std::uint64_t>(field + distance) - load_as<std::uint64_t>(field)) << spare_bits;
    spread |= delta ^ delta << 1;
  }
  return static_cast<unsigned>(std::bit_width(spread >> spare_bits));
}

/// What some windows cost at each lag that is a multiple of `unit_bytes`. The lags reach past them.
class Lags {
 public:
  /// Without a `grid` the words count as they are.
  Lags(std::size_t unit_bytes, const Packing* grid) : unit_bytes_(unit_bytes), grid_(grid) {}

  void add(const std::byte* window) {
    alignas(32) std::array<std::byte, (lag_window_bytes + max_record_bytes + 31) / 32 * 32> codes;
    if (grid_ != nullptr) {
      HWY_DYNAMIC_DISPATCH(approximate_on_target)(*grid_, window, codes);
      window = codes.data();
    }
    if (is_typed()) {
      HWY_DYNAMIC_DISPATCH(add_word_costs)(window, unit_bytes_, costs_);
    } else {
      HWY_DYNAMIC_DISPATCH(add_byte_costs)(window, costs_);
      long_word_bits_ += group_width(window, 8, 8);
      half_word_bits_ += group_width(window, 4, 8) + group_width(window + 4, 4, 8);
    }
    ++windows_;
  }

  /// The record's length in bytes, or zero if plain packing does about as well.
  [[nodiscard]] std::size_t record_bytes() const {
    std::int32_t least = INT32_MAX;
    for (std::size_t lag = unit_bytes_; lag <= max_record_bytes; lag += unit_bytes_) {
      least = std::min(least, cost(lag));
    }
    const double by_chance = std::max(least * chance_factor, least + chance_bits * cost_of_bit());
    if (plain_cost() <= by_chance) return 0;
    std::size_t best = unit_bytes_;
    while (cost(best) != least) best += unit_bytes_;
    // Several records are a record too.
    std::size_t length = unit_bytes_;
    while (best % length != 0 || cost(length) > (least + by_chance) / 2) length += unit_bytes_;
    return length;
  }

  [[nodiscard]] double share(std::size_t lag) const {
    return cost(lag) / (cost_of_bit() * 8 * lag_word_bytes);
  }

 private:
  [[nodiscard]] bool is_typed() const { return unit_bytes_ >= lag_word_bytes; }

  /// Of one bit in every word.
  [[nodiscard]] double cost_of_bit() const {
    return static_cast<double>(windows_ * lag_window_bytes / lag_word_bytes << cost_fraction_bits);
  }

  [[nodiscard]] std::int32_t word_cost(std::size_t lag, std::size_t parity) const {
    const std::size_t last = parity * word_lags + lag / lag_word_bytes - 1;
    return costs_[last] + (unit_bytes_ == 8 ? costs_[last - 1] : 0);
  }
  [[nodiscard]] std::int32_t cost(std::size_t lag) const {
    return is_typed() ? word_cost(lag, 0) + word_cost(lag, 1) : costs_[lag - 1];
  }

  /// Plain packing predicts complex numbers part by part, and may take bytes for 8-byte words.
  [[nodiscard]] bool plain_packing_serves(std::size_t pair) const {
    if (!is_typed()) return long_word_bits_ <= uneven_pair_factor * half_word_bits_;
    return 2 * std::max(word_cost(pair, 0), word_cost(pair, 1)) <= uneven_pair_factor * cost(pair);
  }

  /// The least cost among the lags that need no columns.
  [[nodiscard]] std::int32_t plain_cost() const {
    if (unit_bytes_ == 2) return cost(2);
    const std::size_t word = std::max(unit_bytes_, lag_word_bytes);
    return std::min(
        {cost(unit_bytes_), cost(word), cost(plain_packing_serves(2 * word) ? 2 * word : word)});
  }

  std::size_t unit_bytes_;
  const Packing* grid_;
  std::size_t windows_ = 0;
  LagCosts costs_{};
  /// What untyped data takes as 8-byte words, and as two columns.
  unsigned long_word_bits_ = 0;
  unsigned half_word_bits_ = 0;
};

/// Untyped data may start anywhere in a field, and a field of odd size shifts all later ones.
Records aligned_to_fields(RecordLayout layout, std::size_t unit_bytes, ConstBytes data) {
  const std::size_t length = layout.record_bytes;
  const std::byte* middle = &data[data.size() / 2 / length * length];
  const std::size_t offsets = length % layout.column_bytes == 0 ? layout.column_bytes : length;
  Records best{layout};
  for (; layout.offset < offsets; layout.offset += unit_bytes) {
    unsigned bits = 0;
    for (std::size_t column = 0; column < layout.columns(); ++column) {
      bits += group_width(middle + layout.offset + column * layout.column_bytes,
                          layout.bytes_of_column(column), length);
    }
    const double share = bits / (8.0 * static_cast<double>(length));
    if (share < best.share) best = {layout, share};
  }
  return best;
}

std::optional<Records> search(std::size_t unit_bytes, const Packing* grid, ConstBytes data) {
  if (data.size() < least_bytes_for_records) return std::nullopt;
  // The start is about to be read anyway, while any other place would take long to arrive.
  Lags first(unit_bytes, grid);
  first.add(data.data());
  if (first.record_bytes() == 0) return std::nullopt;

  Lags lags(unit_bytes, grid);
  const std::size_t distance = data.size() / (confirming_windows + 1) / max_record_bytes;
  for (std::size_t window = 1; window <= confirming_windows; ++window) {
    lags.add(&data[window * distance * max_record_bytes]);
  }
  const std::size_t length = lags.record_bytes();
  const std::size_t column_bytes = unit_bytes == 1 ? lag_word_bytes : unit_bytes;
  if (length <= column_bytes) return std::nullopt;
  const RecordLayout layout{static_cast<std::uint8_t>(length),
                            static_cast<std::uint8_t>(column_bytes)};
  return unit_bytes < lag_word_bytes ? aligned_to_fields(layout, unit_bytes, data)
                                     : Records{layout, lags.share(length)};
}

}  // namespace

std::optional<Records> find_records(Element element, ConstBytes data) {
  return search(word_bytes_of(element), nullptr, data);
}

std::optional<Records> find_records(const Packing& grid, ConstBytes data) {
  return search(grid.word_bytes, &grid, data);
}

}  // namespace venturi
#endif
