// Chooses a lossless encoding by trying the likely ones on a sample.
#pragma once

#include <optional>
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

/// The best packing for one column of a chunk of `element`, or none if it does not shrink. It is
/// `grid` unless a lossless one does better, as on identifiers.
std::optional<Packing> plan_column(Element element, const std::optional<Packing>& grid,
                                   ConstBytes column, Workspace::Memory& memory);

/// A low estimate of a packed frame's size over the data's, which is at most one.
double least_expected_share(const Packing& packing, ConstBytes data, Workspace::Memory& memory);

/// The frame's size, or zero if it would pass `frame_limit(frame)`.
std::size_t encode_lossless(const LosslessMethod& method, ConstBytes chunk, Bytes frame,
                            Workspace::Memory& memory);

}  // namespace venturi
