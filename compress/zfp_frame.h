// The zfp frame. zfp alone breaks its tolerance beside large values, and mangles NaN, infinities
// and zeros; so the sender decodes its own stream and appends every value that came out wrong.
#pragma once

#include "compress/frame.h"
#include "compress/tolerance.h"

namespace venturi {

/// For floating elements; reversible without a bound. Returns the frame's size, or zero if zfp is
/// missing or the frame would pass `frame_limit(frame)`.
std::size_t encode_zfp(Element element, const Tolerance& tolerance, ConstBytes chunk, Bytes frame,
                       Workspace::Memory& memory);

bool decode_zfp(Reader body, Bytes chunk, Workspace::Memory& memory);

}  // namespace venturi
