#include "algorithms/reduction.h"

#include <complex>
#include <cstring>
#include <limits>

#include "algorithms/scalar_type.h"

namespace venturi {
namespace {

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
