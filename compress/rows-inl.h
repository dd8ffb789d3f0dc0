// A stream of bits in each lane of a row. All lanes advance together, so putting or getting a
// field of any width takes a few shifts and no branch.
#if defined(VENTURI_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VENTURI_ROWS_INL_H
#undef VENTURI_ROWS_INL_H
#else
#define VENTURI_ROWS_INL_H
#endif

#include "compress/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace venturi::HWY_NAMESPACE {

template <class Word>
inline constexpr std::size_t row_vectors = row_bytes / sizeof(Word) / lanes<Word>;

template <class Word>
using Row = VectorArray<Words<Word>, row_vectors<Word>>;

template <class Word>
inline constexpr auto shift_counts = [] {
  std::array<Word, word_bits<Word>> counts{};
  for (std::size_t count = 0; count < counts.size(); ++count) counts[count] = count;
  return counts;
}();

// AVX2 loads a count into all lanes for free, while moving it from a register takes a vector port.

template <class Word>
HWY_INLINE Words<Word> shift_left(Words<Word> words, std::size_t count) {
  if constexpr (row_vectors<Word> == 1) return hn::Shl(words, splat(shift_counts<Word>[count]));
  return hn::ShiftLeftSame(words, static_cast<int>(count));
}

template <class Word>
HWY_INLINE Words<Word> shift_right(Words<Word> words, std::size_t count) {
  if constexpr (row_vectors<Word> == 1) return hn::Shr(words, splat(shift_counts<Word>[count]));
  return hn::ShiftRightSame(words, static_cast<int>(count));
}

template <class Word>
class RowWriter {
 public:
  explicit RowWriter(std::byte* start) : start_(start) {
    for (auto& vector : open_) vector = splat<Word>(0);
  }

  /// Each lane of `fields` is below 2^bits.
  HWY_INLINE void put(const Row<Word>& fields, std::size_t bits) {
    constexpr std::size_t lane_bits = word_bits<Word>;
    const std::size_t used = position_ % lane_bits;
    std::byte* row = start_ + position_ / lane_bits * row_bytes;
    const auto still_open = splat<Word>(open_mask[(used + bits) / lane_bits]);
    for (std::size_t k = 0; k < row_vectors<Word>; ++k) {
      const auto filled = hn::Or(open_[k], shift_left<Word>(fields[k], used));
      store<Word>(filled, row + k * sizeof(Words<Word>));
      // In two shifts, since one by the whole width is undefined.
      const auto spill = shift_right<Word>(hn::ShiftRight<1>(fields[k]), lane_bits - 1 - used);
      open_[k] = hn::Or(hn::And(filled, still_open), spill);
    }
    position_ += bits;
  }

  /// The open row counts even when empty, which lets the reader always load it.
  [[nodiscard]] std::size_t bytes() const { return (position_ / word_bits<Word> + 1) * row_bytes; }

  void flush() const {
    for (std::size_t k = 0; k < row_vectors<Word>; ++k) {
      store<Word>(open_[k], start_ + bytes() - row_bytes + k * sizeof(Words<Word>));
    }
  }

 private:
  static constexpr std::array<Word, 2> open_mask{~Word{0}, 0};

  Row<Word> open_;
  std::byte* start_;
  std::size_t position_ = 0;
};

template <class Word>
class RowReader {
 public:
  explicit RowReader(ConstBytes rows)
      : start_(rows.data()), end_(rows.size() / row_bytes * word_bits<Word>) {}

  [[nodiscard]] HWY_INLINE bool has(std::size_t bits) const { return position_ + bits < end_; }
  [[nodiscard]] bool in_last_row() const { return has(0) && !has(word_bits<Word>); }

  /// Needs `has(bits)`. The higher bits of each lane are arbitrary.
  HWY_INLINE Row<Word> get(std::size_t bits) {
    constexpr std::size_t lane_bits = word_bits<Word>;
    const std::size_t used = position_ % lane_bits;
    const std::byte* first = start_ + position_ / lane_bits * row_bytes;
    position_ += bits;
    const std::byte* last = start_ + position_ / lane_bits * row_bytes;
    Row<Word> fields;
    for (std::size_t k = 0; k < row_vectors<Word>; ++k) {
      const auto low = load<Word>(first + k * sizeof(Words<Word>));
      const auto high = load<Word>(last + k * sizeof(Words<Word>));
      fields[k] = hn::Or(shift_right<Word>(low, used),
                         shift_left<Word>(hn::Add(high, high), lane_bits - 1 - used));
    }
    return fields;
  }

 private:
  const std::byte* start_;
  std::size_t end_;
  std::size_t position_ = 0;
};

}  // namespace venturi::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
