// The patched frame: a lossy frame, and then a few values with their places, which overwrite its
// result. It keeps rare extremes exact without an escape, which would slow a whole tile down.
#pragma once

#include "compress/frame.h"
#include "compress/survey.h"

namespace venturi {

/// Where the lossy frame starts.
inline constexpr std::size_t patched_header_bytes = 2;

/// Completes `frame`, which holds a lossy one of `lossy_bytes`, with the extremes that are rare.
/// Returns its size, or zero if that passes the limit or there is no lossy frame.
std::size_t add_patches(const Survey& survey, std::size_t word_bytes, std::size_t lossy_bytes,
                        Bytes frame);

/// `body` follows the format byte, and is left with the lossy frame.
ConstBytes take_patches(Reader& body);

/// False if they are corrupt.
bool apply_patches(ConstBytes patches, Bytes chunk);

}  // namespace venturi
