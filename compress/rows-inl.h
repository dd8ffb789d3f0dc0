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
using Row = std::array<Words<Word>, row_vectors<Word>>;

template <class Word>
class RowWriter {
 public:
  explicit RowWriter(std::byte* start) : start_(start) { open_.fill(splat<Word>(0)); }

  /// Each lane of `fields` is below 2^bits.
  HWY_INLINE void put(const Row<Word>& fields, std::size_t bits) {
    constexpr std::size_t lane_bits = word_bits<Word>;
    const auto used = static_cast<int>(position_ % lane_bits);
    std::byte* row = start_ + position_ / lane_bits * row_bytes;
    const auto still_open = splat<Word>(open_mask[(used + bits) / lane_bits]);
    for (std::size_t k = 0; k < row_vectors<Word>; ++k) {
      const auto filled = hn::Or(open_[k], hn::ShiftLeftSame(fields[k], used));
      store<Word>(filled, row + k * sizeof(Words<Word>));
      // In two shifts, since one by the whole width is undefined.
      const auto spill = hn::ShiftRightSame(hn::ShiftRight<1>(fields[k]), used ^ (lane_bits - 1));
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
    const auto used = static_cast<int>(position_ % lane_bits);
    const std::byte* first = start_ + position_ / lane_bits * row_bytes;
    position_ += bits;
    const std::byte* last = start_ + position_ / lane_bits * row_bytes;
    Row<Word> fields;
    for (std::size_t k = 0; k < row_vectors<Word>; ++k) {
      const auto low = load<Word>(first + k * sizeof(Words<Word>));
      const auto high = load<Word>(last + k * sizeof(Words<Word>));
      fields[k] = hn::Or(hn::ShiftRightSame(low, used),
                         hn::ShiftLeftSame(hn::Add(high, high), used ^ (lane_bits - 1)));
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
