// The second stage of packing: codes to their differences, each half block at its own bit width.
//
// A difference is from the code `Stride` places back or, for a stride of 0, from `origin`.
//
// A narrow block has one note, with the two widths as nibbles. The low nibble 15 marks the others:
// `flat_note` is followed by a count of blocks in which all differences are zero, and in the rest
// both widths are 14 more than the high nibble. A wide note has two bytes, with six bits a width.
#if defined(VENTURI_DELTAS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VENTURI_DELTAS_INL_H
#undef VENTURI_DELTAS_INL_H
#else
#define VENTURI_DELTAS_INL_H
#endif

#include "compress/rows-inl.h"

// Every processor with AVX2 has LZCNT, and the older BSR is slow on AMD's.
#if HWY_TARGET == HWY_AVX2
HWY_PUSH_ATTRIBUTES(HWY_TARGET_STR ",lzcnt")
#else
HWY_BEFORE_NAMESPACE();
#endif
namespace venturi::HWY_NAMESPACE {

inline constexpr std::uint8_t flat_note = 0x0F;
inline constexpr std::uint8_t wide_note = 0xF0;
inline constexpr unsigned max_narrow_width = 14;

/// A table, to decide in one branch.
inline constexpr auto narrow_notes = [] {
  std::array<bool, 256> table{};
  for (unsigned note = 0; note < wide_note; ++note) table[note] = (note & 15) <= max_narrow_width;
  return table;
}();

/// Six bits cannot say 64, so 63 stands for it.
constexpr unsigned width_from_field(unsigned field) { return field + (field + 1) / 64; }

inline constexpr std::size_t group_words = block_words / 2;
template <class Word>
inline constexpr std::size_t group_rows = group_words * sizeof(Word) / row_bytes;
template <class Word>
using Group = VectorArray<Row<Word>, group_rows<Word>>;

/// A difference is stored plus `bias`, which makes it a natural number within `mask`.
template <class Word>
struct Width {
  Word bias;
  Word mask;
  /// The biases of a narrow group's rows, side by side.
  Word joint_bias;
};

template <class Word>
inline constexpr auto widths = [] {
  std::array<Width<Word>, word_bits<Word> + 1> table{};
  for (std::size_t width = 1; width < table.size(); ++width) {
    const Word bias = Word{1} << (width - 1);
    table[width] = {bias, static_cast<Word>(bias + (bias - 1)), 0};
    for (std::size_t row = 0; width <= max_narrow_width && row < group_rows<Word>; ++row) {
      table[width].joint_bias |= bias << (row * width);
    }
  }
  return table;
}();

template <std::size_t Stride, class Word>
HWY_INLINE Group<Word> deltas_of(const Word* codes, Word origin) {
  Group<Word> deltas;
  for (auto& row : deltas) {
    for (auto& delta : row) {
      delta = hn::Sub(hn::Load(Tag<Word>(), codes),
                      Stride == 0 ? splat(origin) : hn::LoadU(Tag<Word>(), codes - Stride));
      codes += lanes<Word>;
    }
  }
  return deltas;
}

/// The highest set bit, in any lane, gives the width that the differences need.
template <class Word>
HWY_INLINE Words<Word> spread_of(const Group<Word>& deltas) {
  auto spread = splat<Word>(0);
  for (const auto& row : deltas) {
    for (const auto& delta : row) spread = hn::Or(spread, hn::Xor(delta, hn::Add(delta, delta)));
  }
  return spread;
}

/// `std::bit_width`, without its branch on zero.
template <class Word>
HWY_INLINE unsigned width_of(Word spread) {
  return static_cast<unsigned>(std::bit_width(spread | 1)) - (spread == 0 ? 1 : 0);
}

/// Stores the OR of each vector's lanes, and may write a whole vector.
template <class Word>
HWY_INLINE void or_lanes(Words<Word> first, Words<Word> second, Word* results) {
#if HWY_TARGET == HWY_SCALAR
  results[0] = hn::GetLane(first);
  results[1] = hn::GetLane(second);
#else
  const Tag<Word> tag;
  auto both = hn::Or(hn::InterleaveLower(tag, first, second),  //
                     hn::InterleaveUpper(tag, first, second));
  if constexpr (row_vectors<Word> == 1) both = hn::Or(both, hn::SwapAdjacentBlocks(both));
  if constexpr (sizeof(Word) == 4) both = hn::Or(both, hn::Shuffle1032(both));
  hn::StoreU(both, tag, results);
#endif
}

/// All rows of a narrow group fit into one field.
template <class Word>
HWY_INLINE void put_narrow(const Group<Word>& deltas, unsigned width, RowWriter<Word>& rows) {
  Row<Word> fields = deltas[group_rows<Word> - 1];
  for (std::size_t k = 0; k < row_vectors<Word>; ++k) {
    for (std::size_t row = group_rows<Word> - 1; row-- > 0;) {
      fields[k] = hn::Add(shift_left<Word>(fields[k], width), deltas[row][k]);
    }
    fields[k] = hn::Add(fields[k], splat(widths<Word>[width].joint_bias));
  }
  rows.put(fields, group_rows<Word> * width);
}

template <class Word>
HWY_INLINE void put_wide(const Group<Word>& deltas, unsigned width, RowWriter<Word>& rows) {
  HWY_UNROLL(4)
  for (Row<Word> fields : deltas) {
    for (auto& field : fields) field = hn::Add(field, splat(widths<Word>[width].bias));
    rows.put(fields, width);
  }
}

/// Reads the `Stride` codes before `codes` too. False once the rows pass `limit` bytes; since only
/// wide blocks check, they may pass it by a tile of narrow ones.
template <class Word, std::size_t Stride>
HWY_NOINLINE bool pack_deltas(const Word* codes, std::size_t blocks, Word origin,
                              RowWriter<Word>& row_state, Writer& note_state, std::size_t limit,
                              std::uintptr_t upcoming) {
  static_assert(tile_words * max_narrow_width / 8 + block_words * sizeof(Word) + 4 * row_bytes <=
                frame_slack_bytes);
  // A pass of its own, since a block's widths take long to arrive and everything waits for them.
  std::array<Word, 2 * tile_blocks + lanes<Word>> spreads;
  for (std::size_t block = 0; block < blocks; ++block) {
    const Word* first = codes + block * block_words;
    or_lanes<Word>(spread_of<Word>(deltas_of<Stride>(first, origin)),
                   spread_of<Word>(deltas_of<Stride>(first + group_words, origin)),
                   &spreads[2 * block]);
  }

  // Copies, which stores of bytes cannot alias, stay in registers.
  RowWriter<Word> rows = row_state;
  Writer notes = note_state;
  std::uint8_t flat_run = 0;
  for (std::size_t block = 0; block < blocks; ++block, codes += block_words) {
    prefetch_block<Word>(upcoming + block * block_words * sizeof(Word));
    const unsigned first_width = width_of(spreads[2 * block]);
    const unsigned second_width = width_of(spreads[2 * block + 1]);
    const Word either = spreads[2 * block] | spreads[2 * block + 1];
    if (either == 0) {
      // One flat block is a narrow one of no width.
      if (++flat_run == 1) {
        notes.put<std::uint8_t>(0);
      } else if (flat_run == 2) {
        store_as(notes.position() - 1, flat_note);
        notes.put(flat_run);
      } else {
        store_as(notes.position() - 1, flat_run);
      }
      continue;
    }
    flat_run = 0;
    if (either >> max_narrow_width == 0) {
      notes.put(static_cast<std::uint8_t>(first_width | second_width << 4));
      put_narrow<Word>(deltas_of<Stride>(codes, origin), first_width, rows);
      put_narrow<Word>(deltas_of<Stride>(codes + group_words, origin), second_width, rows);
    } else {
      if (rows.bytes() > limit) return false;
      const unsigned first = std::min(first_width, 63U);
      const unsigned second = std::min(second_width, 63U);
      // Without a branch, since there is no telling which note comes next.
      const unsigned excess = first - max_narrow_width;
      const bool is_short = (first == second) & (excess <= max_narrow_width);
      const unsigned long_note = wide_note | second >> 2 | (second << 6 | first) << 8;
      store_as(notes.position(),
               static_cast<std::uint16_t>(is_short ? excess << 4 | 15 : long_note));
      notes.skip(is_short ? 1 : 2);
      put_wide<Word>(deltas_of<Stride>(codes, origin), width_from_field(first), rows);
      put_wide<Word>(deltas_of<Stride>(codes + group_words, origin), width_from_field(second),
                     rows);
    }
  }
  row_state = rows;
  note_state = notes;
  return true;
}

/// Adds differences up to codes, a vector at a time.
template <class Word, std::size_t Stride>
class RunningSum {
 public:
  RunningSum(Word* codes, Word origin) : carry_(splat(origin)), next_(codes) {
    if constexpr (Stride > 0) {
      alignas(row_bytes) std::array<Word, lanes<Word>> last;
      for (std::size_t i = 0; i < last.size(); ++i) last[i] = *(codes - Stride + i % Stride);
      carry_ = hn::Load(tag, last.data());
    }
  }

  HWY_INLINE void add(Words<Word> deltas) {
    hn::Store(Stride == 0 ? hn::Add(deltas, carry_) : sums(deltas), tag, next_);
    next_ += lanes<Word>;
  }

  HWY_INLINE void add_flat_block() {
    for (std::size_t i = 0; i < block_words; i += lanes<Word>) {
      hn::Store(lanes<Word> < Stride ? hn::LoadU(tag, next_ - Stride) : carry_, tag, next_);
      next_ += lanes<Word>;
    }
  }

 private:
  static constexpr Tag<Word> tag{};

  HWY_INLINE Words<Word> sums(Words<Word> deltas) {
#if HWY_TARGET == HWY_SCALAR
    return carry_ = hn::Add(deltas, Stride == 1 ? carry_ : hn::LoadU(tag, next_ - Stride));
#else
    // First within each 128 bits, which is as far as cheap shuffles reach.
    constexpr std::size_t stride_bytes = Stride * sizeof(Word);
    if constexpr (stride_bytes == 4) deltas = hn::Add(deltas, hn::ShiftLeftBytes<4>(tag, deltas));
    if constexpr (stride_bytes <= 8) deltas = hn::Add(deltas, hn::ShiftLeftBytes<8>(tag, deltas));
    auto total = deltas;
    if constexpr (stride_bytes == 4) total = hn::Broadcast<3>(deltas);
    if constexpr (stride_bytes == 8) {
      total = hn::BitCast(tag, hn::Broadcast<1>(hn::BitCast(Tag<std::uint64_t>(), deltas)));
    }
    if constexpr (row_vectors<Word> == 1) {
      const auto swapped = hn::SwapAdjacentBlocks(total);
      deltas = hn::Add(deltas, hn::ConcatUpperLower(tag, swapped, hn::Zero(tag)));
      total = hn::Add(total, swapped);
    }
    const auto codes = hn::Add(deltas, carry_);
    carry_ = hn::Add(carry_, total);
    return codes;
#endif
  }

  Words<Word> carry_;
  Word* next_;
};

template <bool Narrow, class Word, class Sum>
HWY_INLINE void get_group(unsigned width, RowReader<Word>& rows, Sum& sum) {
  const auto mask = splat(widths<Word>[width].mask);
  const auto bias = splat(widths<Word>[width].bias);
  Row<Word> fields;
  if constexpr (Narrow) fields = rows.get(group_rows<Word> * width);
  HWY_UNROLL(4)
  for (std::size_t row = 0; row < group_rows<Word>; ++row) {
    if constexpr (!Narrow) fields = rows.get(width);
    for (auto& field : fields) {
      sum.add(hn::Sub(hn::And(field, mask), bias));
      if constexpr (Narrow) field = shift_right<Word>(field, width);
    }
  }
}

/// Reads the `Stride` codes before `codes` too. False if the frame is corrupt.
template <class Word, std::size_t Stride>
HWY_NOINLINE bool unpack_deltas(Word* codes, std::size_t blocks, Word origin,
                                RowReader<Word>& row_state, Reader& note_state,
                                std::uintptr_t upcoming) {
  RowReader<Word> rows = row_state;
  Reader notes = note_state;
  RunningSum<Word, Stride> sum(codes, origin);
  while (blocks > 0) {
    prefetch_block<Word>(upcoming);
    upcoming += block_words * sizeof(Word);
    const unsigned note = notes.get<std::uint8_t>();
    if (note == flat_note) {
      const std::size_t run = notes.get<std::uint8_t>();
      if (run == 0 || run > blocks) return false;
      for (std::size_t block = 0; block < run; ++block) sum.add_flat_block();
      upcoming += (run - 1) * block_words * sizeof(Word);
      blocks -= run;
    } else if (narrow_notes[note]) {
      const unsigned first = note & 15;
      const unsigned second = note >> 4;
      if (!rows.has(group_rows<Word> * (first + second))) return false;
      get_group<true>(first, rows, sum);
      get_group<true>(second, rows, sum);
      --blocks;
    } else {
      const unsigned is_long = note >= wide_note ? 1 : 0;
      const unsigned if_long = (note & 15) << 8 | notes.peek();
      const unsigned if_short = ((note >> 4) + max_narrow_width) * (1 << 6 | 1);
      const unsigned fields = if_short + (if_long - if_short) * is_long;
      notes.take(is_long);
      const unsigned first = width_from_field(fields & 63);
      const unsigned second = width_from_field(fields >> 6);
      if (std::max(first, second) > word_bits<Word>) return false;
      if (!rows.has(group_rows<Word> * (first + second))) return false;
      get_group<false>(first, rows, sum);
      get_group<false>(second, rows, sum);
      --blocks;
    }
  }
  row_state = rows;
  note_state = notes;
  return !notes.failed();
}

}  // namespace venturi::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
