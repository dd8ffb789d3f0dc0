// Chooses a lossless encoding by trying the likely ones on a sample.
#pragma once

#include <variant>

#include "compress/lz4_frame.h"
#include "compress/packing.h"

namespace venturi {

using LosslessMethod = std::variant<Packing, Shuffle>;

struct LosslessPlan {
  LosslessMethod method;
  /// The frame's expected size over the data's.
  double share = 1;
};

/// A smaller saving does not pay for encoding and decoding.
inline constexpr double largest_useful_share = 0.95;

/// Considers only lz4 if `codec` names it. `data` may have any size.
LosslessPlan plan_lossless(Codec codec, Element element, ConstBytes data,
                           Workspace::Memory& memory);

/// The frame's size, or zero if it would pass `frame_limit(frame)`.
std::size_t encode_lossless(const LosslessMethod& method, ConstBytes chunk, Bytes frame,
                            Workspace::Memory& memory);

}  // namespace venturi
