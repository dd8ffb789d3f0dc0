// Vector types and small operations for the kernels of the packed frame.
// Like every -inl.h file, Highway includes it once for each instruction set.
#if defined(VENTURI_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VENTURI_LANES_INL_H
#undef VENTURI_LANES_INL_H
#else
#define VENTURI_LANES_INL_H
#endif

#include <hwy/highway.h>

#include "compress/element.h"
#include "compress/packed.h"
#include "compress/vector_array-inl.h"

HWY_BEFORE_NAMESPACE();
namespace venturi::HWY_NAMESPACE {

/// The format's unit of vector work. Narrower targets take several vectors for one row.
inline constexpr std::size_t row_bytes = 32;

template <class Word>
using Tag = hn::CappedTag<Word, row_bytes / sizeof(Word)>;
template <class Word>
using RealTag = hn::Rebind<Real<Word>, Tag<Word>>;
template <class Word>
using Words = hn::Vec<Tag<Word>>;
template <class Word>
using Reals = hn::Vec<RealTag<Word>>;
template <class Word>
using Mask = hn::Mask<Tag<Word>>;

template <class Word>
inline constexpr std::size_t lanes = hn::MaxLanes(Tag<Word>());

template <class Word>
HWY_INLINE Words<Word> splat(Word word) {
  return hn::Set(Tag<Word>(), word);
}

template <class Word>
HWY_INLINE Words<Word> load(const std::byte* from) {
  if constexpr (lanes<Word> == 1) return splat(load_as<Word>(from));
  return hn::LoadU(Tag<Word>(), reinterpret_cast<const Word*>(from));
}

template <class Word>
HWY_INLINE void store(Words<Word> words, std::byte* to) {
  if constexpr (lanes<Word> == 1) {
    store_as(to, hn::GetLane(words));
  } else {
    hn::StoreU(words, Tag<Word>(), reinterpret_cast<Word*>(to));
  }
}

/// Bit i is lane i.
template <class Word>
HWY_INLINE std::uint32_t bits_of(Mask<Word> mask) {
  std::array<std::uint8_t, 8> bits{};
  hn::StoreMaskBits(Tag<Word>(), mask, bits.data());
  return bits[0];
}

/// `size` is a magnitude.
template <class Word>
HWY_INLINE hn::Mask<RealTag<Word>> is_kept_whole_number(Reals<Word> size) {
  const auto largest = hn::Set(RealTag<Word>(), Real<Word>{largest_kept_whole_number});
  return hn::Eq(hn::Min(hn::Round(size), largest), size);
}

template <class Word>
HWY_INLINE hn::Mask<RealTag<Word>> is_kept_whole_number_but_zero(Reals<Word> size) {
  return hn::And(is_kept_whole_number<Word>(size), hn::Gt(size, hn::Zero(RealTag<Word>())));
}

/// Asks for the memory of a block that a later stage will stream through. The address is a
/// number because it may lie past the chunk.
template <class Word>
HWY_INLINE void prefetch_block(std::uintptr_t address) {
  constexpr std::size_t line_bytes = 64;
  for (std::size_t at = 0; at < block_words * sizeof(Word); at += line_bytes) {
    __builtin_prefetch(reinterpret_cast<const void*>(address + at));
  }
}

}  // namespace venturi::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
