// Byte planes: the first bytes of all words, then all second bytes, and so on.
#pragma once

#include "compress/codec.h"

namespace venturi {

/// Words have 2, 4 or 8 bytes. Bytes after the last whole word stay at the end.
void shuffle(std::size_t word_bytes, ConstBytes words, Bytes planes);
void unshuffle(std::size_t word_bytes, ConstBytes planes, Bytes words);

}  // namespace venturi
