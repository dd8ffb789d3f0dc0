// From a `Scalar` to its C++ type.
#pragma once

#include "algorithms/reduction.h"

namespace venturi {

/// Calls `visit` with a value of the scalar's type, if it is a plain integer or floating type.
template <class Visit>
auto with_type(Scalar scalar, Visit visit) -> decltype(visit(0)) {
  // clang-format off
  switch (scalar) {
    case Scalar::i8: return visit(std::int8_t{});
    case Scalar::i16: return visit(std::int16_t{});
    case Scalar::i32: return visit(std::int32_t{});
    case Scalar::i64: return visit(std::int64_t{});
    case Scalar::u8: return visit(std::uint8_t{});
    case Scalar::u16: return visit(std::uint16_t{});
    case Scalar::u32: return visit(std::uint32_t{});
    case Scalar::u64: return visit(std::uint64_t{});
    case Scalar::f32: return visit(float{});
    case Scalar::f64: return visit(double{});
    default: return {};
  }
  // clang-format on
}

}  // namespace venturi
