// The lz4 frame: the format byte, the size of the words that were shuffled, and one LZ4 block.
#pragma once

#include "compress/frame.h"

namespace venturi {

/// Words of one byte need no shuffle.
struct Shuffle {
  std::uint8_t word_bytes = 1;
};

/// The frame's size, or zero if it would pass `frame_limit(frame)`.
std::size_t encode_lz4(Shuffle by, ConstBytes chunk, Bytes frame, Workspace::Memory& memory);

bool decode_lz4(Reader body, Bytes chunk, Workspace::Memory& memory);

}  // namespace venturi
