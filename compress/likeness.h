// Tells from their bits what untyped bytes hold. Rounding anything but reals would damage it, so
// data counts as reals only if no part of it looks like something else.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "compress/codec.h"

namespace venturi {

/// `real` is `f64` or `f32`. Reads every whole word of `data`, which may have any alignment, and
/// does no floating-point arithmetic. Zeros look like both.
[[nodiscard]] bool looks_like(Element real, ConstBytes data);

enum class Likeness : std::uint8_t { doubles, floats, integers, mixture, zeros };
inline constexpr std::array<std::string_view, 5> likeness_names{"doubles", "floats", "integers",
                                                                "mixture", "zeros"};

[[nodiscard]] Likeness likeness_of(ConstBytes data);

}  // namespace venturi
