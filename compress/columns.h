// The frame of an array of records, in which each column is encoded on its own.
#pragma once

#include "compress/column_plan.h"

namespace venturi {

/// A column is rounded only if the `tolerance`, which is the whole chunk's, allows it. Rare
/// extremes are left to the caller. Returns the frame's size, or zero if it would pass
/// `frame_limit(frame)` or the plan's largest share.
std::size_t encode_columns(const Encoding& encoding, const Tolerance& tolerance,
                           const ColumnPlan& plan, ConstBytes chunk, Bytes frame,
                           Workspace::Memory& memory);

/// `body` is what follows the format byte.
bool decode_columns(Reader body, Bytes chunk, Workspace::Memory& memory);

}  // namespace venturi
