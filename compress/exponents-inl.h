// The second stage of packing for rough floating data, where neighbours share little but their
// order of magnitude: each group's leading bits are stored above their minimum, and the rest whole.
//
// A group has one note of 16 bits: that minimum, and how many bits the spread above it takes.
#if defined(VENTURI_EXPONENTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VENTURI_EXPONENTS_INL_H
#undef VENTURI_EXPONENTS_INL_H
#else
#define VENTURI_EXPONENTS_INL_H
#endif

#include "compress/deltas-inl.h"

#if HWY_TARGET == HWY_AVX2
HWY_PUSH_ATTRIBUTES(HWY_TARGET_STR ",lzcnt")
#else
HWY_BEFORE_NAMESPACE();
#endif
namespace venturi::HWY_NAMESPACE {

/// Enough for the exponent of a double.
inline constexpr unsigned leading_bits = 12;
template <class Word>
inline constexpr unsigned trailing_bits = word_bits<Word> - leading_bits;

struct ExponentNote {
  std::uint16_t bits;

  template <class Word>
  [[nodiscard]] Word base() const {
    return static_cast<Word>(bits >> 4) << trailing_bits<Word>;
  }
  template <class Word>
  [[nodiscard]] unsigned width() const {
    return trailing_bits<Word> + (bits & 15);
  }
};

template <class Word>
HWY_INLINE ExponentNote exponent_note_of(const Word* group) {
  // Without their two top bits the codes are finite reals in the same order, and those have a
  // minimum and a maximum in one instruction.
  const RealTag<Word> real;
  auto least = hn::BitCast(real, hn::ShiftRight<2>(hn::Load(Tag<Word>(), group)));
  auto most = least;
  HWY_UNROLL(4)
  for (std::size_t i = lanes<Word>; i < group_words; i += lanes<Word>) {
    const auto next = hn::BitCast(real, hn::ShiftRight<2>(hn::Load(Tag<Word>(), group + i)));
    least = hn::Min(least, next);
    most = hn::Max(most, next);
  }
  constexpr unsigned shift = trailing_bits<Word> - 2;
  const Word low = hn::GetLane(hn::BitCast(Tag<Word>(), hn::MinOfLanes(real, least))) >> shift;
  const Word high = hn::GetLane(hn::BitCast(Tag<Word>(), hn::MaxOfLanes(real, most))) >> shift;
  return {static_cast<std::uint16_t>(low << 4 | width_of<Word>(high - low))};
}

/// False once the rows pass `limit` bytes.
template <class Word>
HWY_NOINLINE bool pack_exponents(const Word* codes, std::size_t blocks, Word /*origin*/,
                                 RowWriter<Word>& row_state, Writer& notes, std::size_t limit,
                                 std::uintptr_t upcoming) {
  std::array<ExponentNote, 2 * tile_blocks> all_notes;
  const auto group_notes = std::span(all_notes).first(2 * blocks);
  for (std::size_t group = 0; group < group_notes.size(); ++group) {
    if (group % 2 == 0) prefetch_block<Word>(upcoming + group * group_words * sizeof(Word));
    group_notes[group] = exponent_note_of(codes + group * group_words);
  }
  notes.append(std::as_bytes(group_notes));

  RowWriter<Word> rows = row_state;
  for (const ExponentNote note : group_notes) {
    if (rows.bytes() > limit) return false;
    const auto base = splat(note.base<Word>());
    HWY_UNROLL(4)
    for (std::size_t row = 0; row < group_rows<Word>; ++row) {
      Row<Word> fields;
      for (auto& field : fields) {
        field = hn::Sub(hn::Load(Tag<Word>(), codes), base);
        codes += lanes<Word>;
      }
      rows.put(fields, note.width<Word>());
    }
  }
  row_state = rows;
  return true;
}

/// False if the frame is corrupt.
template <class Word>
HWY_NOINLINE bool unpack_exponents(Word* codes, std::size_t blocks, Word /*origin*/,
                                   RowReader<Word>& row_state, Reader& notes,
                                   std::uintptr_t upcoming) {
  const ConstBytes group_notes = notes.take(2 * blocks * sizeof(ExponentNote));
  RowReader<Word> rows = row_state;
  for (std::size_t group = 0; group < group_notes.size() / sizeof(ExponentNote); ++group) {
    if (group % 2 == 0) prefetch_block<Word>(upcoming + group * group_words * sizeof(Word));
    const auto note = load_as<ExponentNote>(&group_notes[group * sizeof(ExponentNote)]);
    const unsigned width = note.width<Word>();
    if (width > word_bits<Word> || !rows.has(group_rows<Word> * width)) return false;
    const auto base = splat(note.base<Word>());
    const auto mask = splat(widths<Word>[width].mask);
    HWY_UNROLL(4)
    for (std::size_t row = 0; row < group_rows<Word>; ++row) {
      for (const auto& field : rows.get(width)) {
        hn::Store(hn::Add(hn::And(field, mask), base), Tag<Word>(), codes);
        codes += lanes<Word>;
      }
    }
  }
  row_state = rows;
  return !notes.failed();
}

}  // namespace venturi::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
