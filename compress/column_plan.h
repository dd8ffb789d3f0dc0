// Decides whether the columns of records are worth encoding apart.
#pragma once

#include <optional>

#include "compress/lossless.h"
#include "compress/records.h"

namespace venturi {

struct ColumnPlan {
  Records records;
  /// A frame of columns above this share of the data has not beaten the plain one.
  double largest_share = 1;
};

/// In place of a `plain` lossless frame. `data` may have any size.
std::optional<ColumnPlan> plan_columns(Codec codec, Element element, const LosslessPlan& plain,
                                       ConstBytes data, Workspace::Memory& memory);

/// In place of one packed frame on `grid`.
std::optional<ColumnPlan> plan_columns(const Packing& grid, ConstBytes data,
                                       Workspace::Memory& memory);

}  // namespace venturi
