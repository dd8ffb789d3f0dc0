#include "compress/grid.h"

#include <algorithm>
#include <cmath>

#include "compress/workspace.h"

namespace venturi {

std::optional<Packing> grid_for(const Encoding& encoding, const Tolerance& tolerance,
                                ConstBytes values, Workspace::Memory& memory) {
  auto packing = bounded_packing(encoding.element, tolerance);
  if (!packing) return packing;
  if (packing->mapping == Mapping::relative) {
    const Traits traits = traits_of(take_sample(values, memory.sample), packing->word_bytes);
    packing->sign_last = traits.mixed_signs;
    if (traits.fill_stands_apart) packing->fill = traits.fill;
  } else if (tolerance.keeps_whole_numbers) {
    // A finer grid that has the whole numbers on it may cost less than their escapes.
    const int finer_exponent = std::min(std::ilogb(packing->step), 0);
    const double finer = std::ldexp(1.0, finer_exponent);
    const int extra_bits = std::ilogb(packing->step) - finer_exponent + 1;
    if (finer < packing->step && whole_numbers_off_grid(values, packing->step) > 2 * extra_bits) {
      packing->mapping = Mapping::fixed_point;
      packing->step = finer;
    }
  }
  if (!encoding.exact && packing->mapping != Mapping::relative &&
      seems_as_coarse_as(*packing, values, memory.sample)) {
    return std::nullopt;
  }
  packing->exact = encoding.exact;
  return packing;
}

}  // namespace venturi
