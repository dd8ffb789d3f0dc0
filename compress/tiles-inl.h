// The first stage of packing: a tile of words to its escapes and a gapless run of codes, and back.
#if defined(VENTURI_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VENTURI_TILES_INL_H
#undef VENTURI_TILES_INL_H
#else
#define VENTURI_TILES_INL_H
#endif

#include "compress/escapes.h"
#include "compress/interval-inl.h"

HWY_BEFORE_NAMESPACE();
namespace venturi::HWY_NAMESPACE {

/// For each set of lanes, the permutations that gather them at the front and spread them again.
template <class Word>
struct Permutations {
  using Order = std::array<std::make_signed_t<Word>, lanes<Word>>;
  static constexpr std::size_t sets = std::size_t{1} << lanes<Word>;

  alignas(row_bytes) std::array<Order, sets> gather{};
  alignas(row_bytes) std::array<Order, sets> spread{};

  constexpr Permutations() {
    for (std::size_t set = 0; set < sets; ++set) {
      int front = 0;
      for (int lane = 0; lane < static_cast<int>(lanes<Word>); ++lane) {
        if ((set >> lane & 1) == 0) continue;
        gather[set][front] = lane;
        spread[set][lane] = front++;
      }
    }
  }
};

template <class Word>
inline constexpr Permutations<Word> permutations;

template <class Word>
HWY_INLINE Words<Word> permute(Words<Word> words, const typename Permutations<Word>::Order& order) {
  return hn::TableLookupLanes(words, hn::SetTableIndices(Tag<Word>(), order.data()));
}

/// Encodes blocks as long as their magnitudes alone rule out an escape, which takes fewer
/// operations than checking each code. Returns how many it encoded.
template <bool WholeNumbersNeedCare, class Map, class Noter, class Word = typename Map::Word>
HWY_INLINE std::size_t encode_safe_blocks([[maybe_unused]] const Map& map,
                                          [[maybe_unused]] const std::byte* words,
                                          [[maybe_unused]] std::size_t blocks,
                                          [[maybe_unused]] Word* codes,
                                          [[maybe_unused]] Noter& interval) {
  std::size_t block = 0;
#if HWY_TARGET != HWY_SCALAR
  const Tag<Word> tag;
  const RealTag<Word> real;
  // Extremes of 32 bits take one instruction. A double's upper half has its exponent.
  const Tag<std::uint32_t> halves;
  // Several blocks share the work of the check.
  constexpr std::size_t checked_together = 4;
  for (; block + checked_together <= blocks; block += checked_together) {
    auto most = hn::Zero(halves);
    auto least = hn::Set(halves, ~0U);
    auto whole = hn::FirstN(real, 0);
    Noter wider = interval;
    HWY_UNROLL(32)
    for (std::size_t i = 0; i < checked_together * block_words; i += lanes<Word>) {
      const std::size_t at = block * block_words + i;
      const auto values = hn::BitCast(real, load<Word>(words + at * sizeof(Word)));
      hn::Store(map.code_of_safe(values), tag, codes + at);
      wider.add(i / lanes<Word>, values);
      const auto size = hn::Abs(values);
      most = hn::Max(most, hn::BitCast(halves, size));
      // Less one, which makes zero the largest.
      least = hn::Min(least, hn::BitCast(halves, hn::Sub(hn::BitCast(tag, size), splat<Word>(1))));
      if constexpr (WholeNumbersNeedCare && sizeof(Word) == 8) {
        whole = hn::Or(whole, hn::Eq(hn::Round(size), hn::Max(size, hn::Set(real, 0.5))));
      }
    }
    const auto exponents = hn::ShiftRight<mantissa_bits<Word>>(hn::BitCast(tag, least));
    const auto doubtful = hn::Or(whole, hn::RebindMask(real, hn::Eq(exponents, splat<Word>(0))));
    const auto small = hn::Lt(hn::BitCast(real, most), map.safe_limit());
    if (!hn::AllTrue(real, hn::AndNot(doubtful, small))) break;
    interval = wider;
  }
#endif
  return block;
}

/// Encodes blocks from `first` until one has an escape, and returns the index of that one.
template <class Map, class Noter, class Word = typename Map::Word>
HWY_INLINE std::size_t encode_plain_blocks(const Map& map, const std::byte* words,
                                           std::size_t first, std::size_t blocks, Word* codes,
                                           Noter& interval) {
  const Tag<Word> tag;
  for (std::size_t block = first; block < blocks; ++block) {
    auto all_fit = hn::FirstN(tag, lanes<Word>);
    Noter wider = interval;
    HWY_UNROLL(8)
    for (std::size_t i = 0; i < block_words; i += lanes<Word>) {
      const std::size_t at = block * block_words + i;
      const auto values = load<Word>(words + at * sizeof(Word));
      const auto coded = map.encode(values);
      wider.add(i / lanes<Word>, hn::BitCast(RealTag<Word>(), values));
      hn::Store(coded.codes, tag, codes + at);
      all_fit = hn::And(all_fit, coded.fits);
    }
    if (!hn::AllTrue(tag, all_fit)) return block;
    interval = wider;
  }
  return blocks;
}

/// Returns the number of codes. `last_listed` is carried from tile to tile. With
/// `NotesInterval`, `coded_values` becomes the interval of the values that have codes.
template <class Map, bool NotesInterval, class Word = typename Map::Word>
HWY_NOINLINE std::size_t split_tile(const Packing& packing, ConstBytes tile, Word* codes,
                                    Word& last_listed, Writer& notes, Interval& coded_values) {
  const Tag<Word> tag;
  const Map map(packing);
  const std::size_t blocks = tile.size() / (block_words * sizeof(Word));
  std::conditional_t<NotesInterval, RunningInterval<Word, 2>, NoInterval<Word>> interval;
  std::size_t block = 0;
  if constexpr (requires { map.safe_limit(); }) {
    block = sizeof(Word) == 8 && map.whole_numbers_need_care()
                ? encode_safe_blocks<true>(map, tile.data(), blocks, codes, interval)
                : encode_safe_blocks<false>(map, tile.data(), blocks, codes, interval);
  }
  block = encode_plain_blocks(map, tile.data(), block, blocks, codes, interval);
  std::size_t count = block * block_words;
  notes.put<std::uint8_t>(block < blocks ? 1 : 0);
  if (block == blocks) {
    coded_values = interval.result();
    return count;
  }

  Escapes escapes;
  auto usual = splat(last_listed);
  const std::size_t ahead = std::max(packing.cached_bytes, tile.size());
  for (; block < blocks; ++block) {
    const std::byte* start = &tile[block * block_words * sizeof(Word)];
    // The next stage prefetches only as many blocks as have codes.
    prefetch_block<Word>(reinterpret_cast<std::uintptr_t>(start) + ahead);
    BlockMask coded_words = 0;
    auto unsurprising = hn::FirstN(tag, lanes<Word>);
    HWY_UNROLL(8)
    for (std::size_t i = 0; i < block_words; i += lanes<Word>) {
      const auto words = load<Word>(start + i * sizeof(Word));
      const auto coded = map.encode(words);
      // All bits set make a NaN.
      interval.add(i / lanes<Word>, hn::BitCast(RealTag<Word>(), hn::IfThenElse(coded.fits, words,
                                                                                splat(~Word{0}))));
      const std::uint32_t set = bits_of<Word>(coded.fits);
      hn::StoreU(permute<Word>(coded.codes, permutations<Word>.gather[set]), tag, codes + count);
      count += hwy::PopCount(set);
      coded_words |= set << i;
      unsurprising = hn::And(unsurprising, hn::Or(coded.fits, hn::Eq(words, usual)));
    }
    escapes.masks[block] = ~coded_words;
    if (!hn::AllTrue(tag, unsurprising)) [[unlikely]] {
      escapes.listing |= BlockSet{1} << block;
      const std::size_t last = block_words - 1 - std::countl_one(coded_words);
      last_listed = load_as<Word>(start + last * sizeof(Word));
      usual = splat(last_listed);
    }
  }
  coded_values = interval.result();
  write_escapes(escapes, tile, sizeof(Word), notes);
  return count;
}

template <class Map, class Word = typename Map::Word>
HWY_NOINLINE void restore_plain_tile(const Packing& packing, const Word* codes, Bytes tile) {
  const Map map(packing);
  const std::size_t count = tile.size() / sizeof(Word);
  HWY_UNROLL(4)
  for (std::size_t i = 0; i < count; i += lanes<Word>) {
    store<Word>(map.decode(hn::Load(Tag<Word>(), codes + i)), &tile[i * sizeof(Word)]);
  }
}

template <class Map, class Word = typename Map::Word>
HWY_NOINLINE void merge_tile(const Packing& packing, const Word* codes, const ReadEscapes& escapes,
                             Word& last_listed, Bytes tile) {
  const Tag<Word> tag;
  const Map map(packing);
  const std::byte* listed = escapes.listed_words.data();
  const std::size_t listed_bytes = escapes.listed_word_bytes;
  const std::size_t blocks = tile.size() / (block_words * sizeof(Word));
  auto usual = splat(last_listed);
  const auto lane_bits = hn::Shl(splat<Word>(1), hn::Iota(tag, 0));
  for (std::size_t block = 0; block < blocks; ++block) {
    std::byte* start = &tile[block * block_words * sizeof(Word)];
    prefetch_block<Word>(reinterpret_cast<std::uintptr_t>(start) + tile.size());
    const BlockMask coded_words = ~escapes.masks[block];
    auto remaining = splat<Word>(coded_words);
    HWY_UNROLL(8)
    for (std::size_t i = 0; i < block_words; i += lanes<Word>) {
      const std::uint32_t set = coded_words >> i & (Permutations<Word>::sets - 1);
      const auto spread = permute<Word>(hn::LoadU(tag, codes), permutations<Word>.spread[set]);
      codes += hwy::PopCount(set);
      store<Word>(hn::IfThenElse(hn::TestBit(remaining, lane_bits), map.decode(spread), usual),
                  start + i * sizeof(Word));
      remaining = hn::ShiftRight<lanes<Word>>(remaining);
    }
    if (contains(escapes.listing, block)) [[unlikely]] {
      Word word = hn::GetLane(usual);
      for (BlockMask left = ~coded_words; left != 0; left &= left - 1) {
        // Backwards from its end, since the frame may end there but has other notes before.
        listed += listed_bytes;
        word = load_as<Word>(listed - sizeof(Word)) >> 8 * (sizeof(Word) - listed_bytes);
        store_as(start + std::countr_zero(left) * sizeof(Word), word);
      }
      usual = splat(word);
    }
  }
  last_listed = hn::GetLane(usual);
}

}  // namespace venturi::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
