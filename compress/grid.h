// Fits the grid of a tolerance to the values that will be rounded to it.
#pragma once

#include <optional>

#include "compress/packing.h"

namespace venturi {

/// None if the tolerance allows no loss or is too tight to have a grid, or if the values already
/// lie on a grid that is no finer.
std::optional<Packing> grid_for(const Encoding& encoding, const Tolerance& tolerance,
                                ConstBytes values, Workspace::Memory& memory);

}  // namespace venturi
