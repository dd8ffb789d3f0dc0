// The packed frame, behind `quant` and most lossless encoding: words become integer codes, and the
// differences between codes are stored in as few bits as each small group needs.
#pragma once

#include "compress/packing.h"

namespace venturi {

/// Words go through the codec's stages a tile at a time, so that the stages meet in the L1 cache.
inline constexpr std::size_t tile_words = 2048;
inline constexpr std::size_t block_words = 32;
inline constexpr std::size_t tile_blocks = tile_words / block_words;

/// The frame's size, or zero if it would pass `frame_limit(frame)`.
std::size_t encode_packed(const Packing& packing, ConstBytes chunk, Bytes frame,
                          Workspace::Memory& memory);

/// `body` is what follows the format byte.
bool decode_packed(Reader body, Bytes chunk, Workspace::Memory& memory);

/// Gives each word the value that its code stands for, and copies the escapes.
void snap_to_grid(const Packing& packing, ConstBytes values, Bytes snapped);

}  // namespace venturi
