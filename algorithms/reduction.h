// The arithmetic of reductions, and the values that leave them unchanged.
#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "algorithms/names.h"
#include "algorithms/plan.h"
#include "compress/codec.h"

namespace venturi {

/// What a reduced element is. `other_*` have no kernels here, and the MPI library lends its own.
enum class Scalar : std::uint8_t {
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  f32,
  f64,
  c32,
  c64,
  logical,
  other_integer,
  other_floating,
};

constexpr bool is_floating(Scalar scalar) {
  return (scalar >= Scalar::f32 && scalar <= Scalar::c64) || scalar == Scalar::other_floating;
}

/// Whether timing may choose native MPI for a reduction. It adds floating values in another order;
/// MPICH 4.0 and Open MPI 4.1 compare unsigned integers as signed, and the latter's sums of short
/// ones saturate.
constexpr bool native_gives_same_bits(Op op, Scalar scalar) {
  using enum Scalar;
  if (is_floating(scalar)) return false;
  if (op == Op::min || op == Op::max) return scalar < u8 || scalar > u64;
  return op != Op::sum || (scalar != i8 && scalar != i16 && scalar != u8 && scalar != u16);
}

/// Sets each element of `result` to `a op b`. Any alignment will do, and `result` may be `a`.
using Combine = std::function<void(ConstBytes a, ConstBytes b, Bytes result)>;

/// Empty where there is no kernel. Their `result` may also be `b`.
Combine kernel_for(Op op, Scalar scalar);

/// A value repeated to the length at which schedules cut data.
using Pattern = std::array<std::byte, cut_alignment>;

/// What a rank holds that is idle in this way; nothing if this op and scalar have no such value.
std::optional<Pattern> idle_pattern(Op op, Scalar scalar, Idle idle);

struct Reduction {
  Op op = Op::sum;
  Scalar scalar = Scalar::f64;
  Combine combine;
  /// Worker threads may then not use `combine`.
  bool calls_mpi = false;
  /// Native MPI gives the same bits, so timing may choose it.
  bool same_as_native = false;
};

}  // namespace venturi
