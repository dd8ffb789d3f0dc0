// Which words of a tile are escapes, and what they hold.
#pragma once

#include "compress/packed.h"

namespace venturi {

/// Bit i is word i of a block.
using BlockMask = std::uint32_t;
/// Bit i is block i of a tile.
using BlockSet = std::uint64_t;

static_assert(block_words == 8 * sizeof(BlockMask) && tile_blocks == 8 * sizeof(BlockSet));

constexpr bool contains(BlockSet set, std::size_t block) { return (set >> block & 1) != 0; }

/// An escape holds the last word that was listed before it in the frame (at first zero), unless its
/// block lists its escapes. So a fill value is listed once, and then costs only masks.
struct Escapes {
  std::array<BlockMask, tile_blocks> masks{};
  BlockSet listing = 0;
};

void write_escapes(const Escapes& escapes, ConstBytes tile, std::size_t word_bytes, Writer& notes);

struct ReadEscapes : Escapes {
  ConstBytes listed_words;
  /// High bytes that are zero in all of a tile's listed words, as in small integers, are left out.
  std::size_t listed_word_bytes = 0;
};

/// None if the notes are corrupt.
std::optional<ReadEscapes> read_escapes(Reader& notes, std::size_t blocks, std::size_t word_bytes);

}  // namespace venturi
