// The arithmetic of reductions. Highway compiles it for each instruction set and chooses one. The
// vectors are the compiler's, which unlike Highway's have every operator for every width of lane.
#include <algorithm>
#include <cstring>
#include <type_traits>

#include "algorithms/reduction.h"
#include "algorithms/scalar_type.h"
#include "compress/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "algorithms/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace venturi::HWY_NAMESPACE::kernels {

/// Highway's portable target has no vectors, but the processor's baseline usually has.
inline constexpr std::size_t vector_bytes =
    std::clamp<std::size_t>(HWY_MAX_BYTES, 16, cut_alignment);

template <class T>
using Vector [[gnu::vector_size(vector_bytes)]] = T;

template <class V>
HWY_INLINE auto is_nan(V x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

/// A NaN wins from either side, so that the order of the ranks does not hide one. Arithmetic never
/// gets two NaNs, since the result would then rest on the order that the compiler gave them.
template <Op op, class V>
HWY_INLINE V floating_lanes(V x, V y) {
  if constexpr (op == Op::sum) return (is_nan(y) ? V{} : x) + y;
  if constexpr (op == Op::prod) return (is_nan(y) ? V{} : x) * y;
  if constexpr (op == Op::min) return ((x < y) | is_nan(x)) ? x : y;
  if constexpr (op == Op::max) return ((x > y) | is_nan(x)) ? x : y;
}

template <Op op, class V>
HWY_INLINE V integer_lanes(V x, V y) {
  if constexpr (op == Op::sum) return x + y;
  if constexpr (op == Op::prod) return x * y;
  if constexpr (op == Op::min) return x < y ? x : y;
  if constexpr (op == Op::max) return x > y ? x : y;
  if constexpr (op == Op::land) return ((x == 0) | (y == 0)) ? V{} : V{} + 1;
  if constexpr (op == Op::lor) return (x | y) == 0 ? V{} : V{} + 1;
  if constexpr (op == Op::lxor) return ((x == 0) ^ (y == 0)) ? V{} + 1 : V{};
  if constexpr (op == Op::band) return x & y;
  if constexpr (op == Op::bor) return x | y;
  if constexpr (op == Op::bxor) return x ^ y;
}

/// Copies in and out allow any alignment, and become plain loads and stores.
template <Op op, class T>
void whole_vectors(const std::byte* a, const std::byte* b, std::byte* result, std::size_t bytes) {
  HWY_UNROLL(4)
  for (std::size_t at = 0; at < bytes; at += vector_bytes) {
    Vector<T> x;
    Vector<T> y;
    std::memcpy(&x, a + at, vector_bytes);
    std::memcpy(&y, b + at, vector_bytes);
    if constexpr (std::is_floating_point_v<T>) {
      x = floating_lanes<op>(x, y);
    } else {
      x = integer_lanes<op>(x, y);
    }
    std::memcpy(result + at, &x, vector_bytes);
  }
}

using Kernel = decltype(&whole_vectors<Op::sum, float>);

template <class T>
Kernel kernel_of_type(Op op) {
  if (op == Op::min) return whole_vectors<Op::min, T>;
  if (op == Op::max) return whole_vectors<Op::max, T>;
  if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
    // Unsigned arithmetic wraps round as the hardware does, without undefined behaviour.
    return kernel_of_type<std::make_unsigned_t<T>>(op);
  } else {
    if (op == Op::sum) return whole_vectors<Op::sum, T>;
    if (op == Op::prod) return whole_vectors<Op::prod, T>;
    if constexpr (std::is_integral_v<T>) {
      if (op == Op::land) return whole_vectors<Op::land, T>;
      if (op == Op::lor) return whole_vectors<Op::lor, T>;
      if (op == Op::lxor) return whole_vectors<Op::lxor, T>;
      if (op == Op::band) return whole_vectors<Op::band, std::uint8_t>;
      if (op == Op::bor) return whole_vectors<Op::bor, std::uint8_t>;
      if (op == Op::bxor) return whole_vectors<Op::bxor, std::uint8_t>;
    }
    return nullptr;
  }
}

}  // namespace venturi::HWY_NAMESPACE::kernels

namespace venturi::HWY_NAMESPACE {

kernels::Kernel kernel_on_target(Op op, Scalar scalar) {
  return with_type(scalar, [op]<class T>(T) { return kernels::kernel_of_type<T>(op); });
}

}  // namespace venturi::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace venturi {

HWY_EXPORT(kernel_on_target);

Combine kernel_for(Op op, Scalar scalar) {
  if (op == Op::sum && scalar == Scalar::c32) scalar = Scalar::f32;
  if (op == Op::sum && scalar == Scalar::c64) scalar = Scalar::f64;
  const auto kernel = HWY_DYNAMIC_DISPATCH(kernel_on_target)(op, scalar);
  if (kernel == nullptr) return {};
  return [kernel](ConstBytes a, ConstBytes b, Bytes result) {
    const std::size_t rest = result.size() % cut_alignment;
    const std::size_t whole = result.size() - rest;
    kernel(a.data(), b.data(), result.data(), whole);
    if (rest == 0) return;
    Pattern x{};
    Pattern y{};
    std::memcpy(x.data(), &a[whole], rest);
    std::memcpy(y.data(), &b[whole], rest);
    kernel(x.data(), y.data(), x.data(), x.size());
    std::memcpy(&result[whole], x.data(), rest);
  };
}

}  // namespace venturi
#endif
