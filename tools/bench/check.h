// Whether a result keeps Venturi's promises, judged against the native one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "compress/accuracy.h"
#include "tools/bench/case.h"

namespace venturi::bench {

struct Expected {
  Type type = Type::f32;
  ConstBytes values;
  Bound bound;
  /// For a floating reduction: the op, the number of operands, and the sums of their magnitudes.
  std::optional<Op> op;
  int operands = 1;
  ConstBytes magnitudes;
  /// Of the sender's data, or of the contribution to a reduction that has the largest scale.
  Marks marks;
  /// Where these values start in the receive buffer.
  std::size_t first_index = 0;
};

struct Verdict {
  /// Beyond the rounding that another order of a sum or product explains. Infinite if a NaN or an
  /// infinity came or went.
  double largest_error = 0;
  /// The first broken promise; empty if there is none.
  std::string fault;

  void merge(const Verdict& later);
};

Verdict check(const Expected& expected, ConstBytes result);

/// Replaces floating values by their magnitudes.
void take_magnitudes(Type type, Bytes values);

std::uint64_t fingerprint(ConstBytes bytes);

}  // namespace venturi::bench
