// The frame of a chunk that repeats one short pattern: the format byte, the chunk's size, the
// pattern's length, and the pattern.
#pragma once

#include "compress/frame.h"

namespace venturi {

/// The frame's size, or zero if the chunk is not constant or would pass `frame_limit(frame)`.
std::size_t encode_constant(ConstBytes chunk, Bytes frame);

bool decode_constant(Reader body, Bytes chunk);

}  // namespace venturi
