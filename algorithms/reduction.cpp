#include "algorithms/reduction.h"

#include <cmath>
#include <complex>
#include <cstring>
#include <limits>
#include <type_traits>

namespace venturi {
namespace {

// Copies in and out allow any alignment; the compiler makes vector loads and stores of them.
template <class T, class Function>
Combine elementwise(Function function) {
  return [function](ConstBytes a, ConstBytes b, Bytes result) {
    const std::byte* left = a.data();
    const std::byte* right = b.data();
    std::byte* out = result.data();
    const std::size_t count = result.size() / sizeof(T);
#ifdef __clang__
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
    for (std::size_t i = 0; i < count; ++i) {
      T x;
      T y;
      std::memcpy(&x, left + i * sizeof(T), sizeof(T));
      std::memcpy(&y, right + i * sizeof(T), sizeof(T));
      const T z = static_cast<T>(function(x, y));
      std::memcpy(out + i * sizeof(T), &z, sizeof(T));
    }
  };
}

template <class T>
Combine floating_kernel(Op op) {
  switch (op) {
    case Op::sum:
      return elementwise<T>([](T x, T y) { return x + y; });
    case Op::prod:
      return elementwise<T>([](T x, T y) { return x * y; });
    // A NaN wins from either side, so that the order of the ranks does not hide one.
    case Op::min:
      return elementwise<T>([](T x, T y) { return (x < y) | std::isnan(x) ? x : y; });
    case Op::max:
      return elementwise<T>([](T x, T y) { return (x > y) | std::isnan(x) ? x : y; });
    default:
      return {};
  }
}

template <class T>
Combine integer_kernel(Op op) {
  // Unsigned arithmetic wraps round as the hardware does, without undefined behaviour.
  using U = std::make_unsigned_t<T>;
  using Wide = std::common_type_t<U, unsigned>;
  if (op == Op::min) return elementwise<T>([](T x, T y) { return x < y ? x : y; });
  if (op == Op::max) return elementwise<T>([](T x, T y) { return x > y ? x : y; });
  if constexpr (std::is_signed_v<T>) {
    return integer_kernel<U>(op);
  } else {
    switch (op) {
      case Op::sum:
        return elementwise<U>([](Wide x, Wide y) { return x + y; });
      case Op::prod:
        return elementwise<U>([](Wide x, Wide y) { return x * y; });
      case Op::land:
        return elementwise<U>([](U x, U y) { return (x != 0) & (y != 0); });
      case Op::lor:
        return elementwise<U>([](U x, U y) { return (x | y) != 0; });
      case Op::lxor:
        return elementwise<U>([](U x, U y) { return (x != 0) != (y != 0); });
      case Op::band:
        return elementwise<U>([](U x, U y) { return x & y; });
      case Op::bor:
        return elementwise<U>([](U x, U y) { return x | y; });
      default:
        return elementwise<U>([](U x, U y) { return x ^ y; });
    }
  }
}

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

template <class T>
Pattern repeated(T value) {
  Pattern pattern{};
  for (std::size_t i = 0; i < pattern.size(); i += sizeof(T)) {
    std::memcpy(&pattern.at(i), &value, sizeof(T));
  }
  return pattern;
}

template <class T>
std::optional<Pattern> idle_value(Op op, Idle idle) {
  using Limits = std::numeric_limits<T>;
  if (op == Op::min || op == Op::max) {
    if (Limits::has_infinity && idle == Idle::identity) {
      return repeated<T>(op == Op::min ? Limits::infinity() : -Limits::infinity());
    }
    return repeated<T>(op == Op::min ? Limits::max() : Limits::lowest());
  }
  if (idle != Idle::identity) return std::nullopt;
  return repeated<T>(static_cast<T>(op == Op::band ? -1 : 1));
}

}  // namespace

Combine kernel_for(Op op, Scalar scalar) {
  if (op == Op::sum && scalar == Scalar::c32) scalar = Scalar::f32;
  if (op == Op::sum && scalar == Scalar::c64) scalar = Scalar::f64;
  return with_type(scalar, [op]<class T>(T) {
    if constexpr (std::is_floating_point_v<T>) {
      return floating_kernel<T>(op);
    } else {
      return integer_kernel<T>(op);
    }
  });
}

std::optional<Pattern> idle_pattern(Op op, Scalar scalar, Idle idle) {
  if (idle == Idle::identity) {
    if (op == Op::sum || op == Op::lor || op == Op::lxor || op == Op::bor || op == Op::bxor) {
      return Pattern{};
    }
    if (scalar == Scalar::c32) return repeated(std::complex<float>(1));
    if (scalar == Scalar::c64) return repeated(std::complex<double>(1));
    if (scalar == Scalar::logical) return repeated(std::int32_t{1});
  }
  return with_type(scalar, [&]<class T>(T) { return idle_value<T>(op, idle); });
}

}  // namespace venturi
