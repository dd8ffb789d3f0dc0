#include "compress/escapes.h"

namespace venturi {
namespace {

constexpr BlockMask whole_block = ~BlockMask{0};

template <class Word>
void list_words(const Escapes& escapes, ConstBytes tile, Writer& notes) {
  Writer size = notes;
  notes.skip(sizeof(std::uint8_t));
  // Whole words at first, which are then moved together if they all have high bytes to spare.
  Writer words = notes;
  Word in_any = 1;
  for (BlockSet left = escapes.listing; left != 0; left &= left - 1) {
    const std::size_t block = std::countr_zero(left);
    const std::byte* start = &tile[block * block_words * sizeof(Word)];
    for (BlockMask mask = escapes.masks[block]; mask != 0; mask &= mask - 1) {
      const auto word = load_as<Word>(start + std::countr_zero(mask) * sizeof(Word));
      in_any |= word;
      words.put(word);
    }
  }
  const auto bytes = static_cast<std::uint8_t>((std::bit_width(in_any) + 7) / 8);
  size.put(bytes);
  if (bytes == sizeof(Word)) {
    notes = words;
    return;
  }
  // A copy, which stores of bytes cannot alias, stays in a register.
  Writer shortened = notes;
  for (const std::byte* next = notes.position(); next != words.position(); next += sizeof(Word)) {
    store_as(shortened.position(), load_as<Word>(next));
    shortened.skip(bytes);
  }
  notes = shortened;
}

}  // namespace

void write_escapes(const Escapes& escapes, ConstBytes tile, std::size_t word_bytes, Writer& notes) {
  Writer sets = notes;
  Writer rest = notes;
  rest.skip(3 * sizeof(BlockSet));
  BlockSet whole = 0;
  BlockSet mixed = 0;
  // Without branches: along a coast there is no telling which kind of block comes next.
  for (std::size_t block = 0; block < tile_blocks; ++block) {
    const BlockMask mask = escapes.masks[block];
    const auto is_mixed = static_cast<BlockSet>(static_cast<BlockMask>(mask + 1) > 1);
    whole |= static_cast<BlockSet>(mask == whole_block) << block;
    mixed |= is_mixed << block;
    store_as(rest.position(), mask);
    rest.skip(is_mixed * sizeof mask);
  }
  sets.put(whole);
  sets.put(mixed);
  sets.put(escapes.listing);
  if (escapes.listing != 0) {
    (word_bytes == 4 ? list_words<std::uint32_t> : list_words<std::uint64_t>)(escapes, tile, rest);
  }
  notes = rest;
}

std::optional<ReadEscapes> read_escapes(Reader& notes, std::size_t blocks, std::size_t word_bytes) {
  ReadEscapes escapes;
  const auto whole = notes.get<BlockSet>();
  const auto mixed = notes.get<BlockSet>();
  escapes.listing = notes.get<BlockSet>();
  const BlockSet any = whole | mixed;
  if ((whole & mixed) != 0 || (escapes.listing & ~any) != 0) return std::nullopt;
  if (blocks < tile_blocks && any >> blocks != 0) return std::nullopt;

  for (BlockSet left = whole; left != 0; left &= left - 1) {
    escapes.masks[std::countr_zero(left)] = whole_block;
  }
  for (BlockSet left = mixed; left != 0; left &= left - 1) {
    escapes.masks[std::countr_zero(left)] = notes.get<BlockMask>();
  }
  std::size_t listed = 0;
  for (BlockSet left = escapes.listing; left != 0; left &= left - 1) {
    listed += std::popcount(escapes.masks[std::countr_zero(left)]);
  }
  if (escapes.listing != 0) {
    escapes.listed_word_bytes = notes.get<std::uint8_t>();
    if (escapes.listed_word_bytes == 0 || escapes.listed_word_bytes > word_bytes)
      return std::nullopt;
  }
  escapes.listed_words = notes.take(listed * escapes.listed_word_bytes);
  return notes.failed() ? std::nullopt : std::optional(escapes);
}

}  // namespace venturi
