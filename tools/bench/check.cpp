#include "tools/bench/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "tools/bench/data.h"

namespace venturi::bench {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

struct Deviation {
  double error = 0;
  bool allowed = false;
};

bool is_within(double error, Bound bound, double scale, double range) {
  if (error == 0) return true;
  return bound.allows_loss() && (bound.absolute == 0 || error <= bound.absolute) &&
         (bound.relative == 0 || error <= bound.relative * scale) &&
         (bound.range == 0 || error <= bound.range * range);
}

template <class T>
Deviation of_moved(const Expected& expected, T wanted, double got) {
  if (!std::isfinite(wanted) || !std::isfinite(got)) return {infinity, false};
  const double error = std::abs(got - wanted);
  if (wanted == 0) return {error, expected.bound.allows_loss() && got == 0};
  return {error, expected.bound.allows_loss() && !expected.marks.arrives_exactly(wanted) &&
                     is_within(error, expected.bound, std::abs(wanted), expected.marks.scale())};
}

template <class T>
Deviation of_reduced(const Expected& expected, double wanted, double got, double magnitudes) {
  const bool sum = expected.op == Op::sum;
  const bool rounds = sum || expected.op == Op::prod;
  // The minimum of a NaN and a number depends on their order.
  if (wanted == got || (std::isnan(wanted) && std::isnan(got)) ||
      (!rounds && std::isnan(magnitudes))) {
    return {0, true};
  }
  if (!std::isfinite(wanted) || !std::isfinite(got)) return {infinity, false};
  // Both results are off by at most half an epsilon of `scale` for each operand.
  const double scale = sum ? magnitudes : std::abs(wanted);
  const double step = std::max<double>(std::numeric_limits<T>::epsilon() * scale,
                                       std::numeric_limits<T>::denorm_min());
  const double error =
      std::max(0.0, std::abs(got - wanted) - (rounds ? expected.operands * step : 0));
  const Bound bound = expected.op == Op::prod ? Bound{} : expected.bound;
  return {error, magnitudes != 0 && is_within(error, bound, scale, expected.marks.scale())};
}

template <class T>
Deviation deviation(const Expected& expected, std::size_t index, T wanted, T got) {
  if constexpr (std::is_integral_v<T>) {
    return {std::abs(double(got) - double(wanted)), false};
  } else {
    if (!expected.op) return of_moved(expected, wanted, got);
    return of_reduced<T>(expected, wanted, got, as<T>(expected.magnitudes)[index]);
  }
}

template <class T>
Verdict check_values(const Expected& expected, std::span<const T> result) {
  using Bits = std::array<std::byte, sizeof(T)>;
  const auto wanted = as<T>(expected.values);
  Verdict verdict;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (std::bit_cast<Bits>(wanted[i]) == std::bit_cast<Bits>(result[i])) continue;
    const auto [error, allowed] = deviation(expected, i, wanted[i], result[i]);
    verdict.largest_error = std::max(verdict.largest_error, error);
    if (!allowed && verdict.fault.empty()) {
      verdict.fault =
          fmt::format("element {} is {}, not {}", expected.first_index + i, result[i], wanted[i]);
    }
  }
  return verdict;
}

}  // namespace

void Verdict::merge(const Verdict& later) {
  largest_error = std::max(largest_error, later.largest_error);
  if (fault.empty()) fault = later.fault;
}

Verdict check(const Expected& expected, ConstBytes result) {
  return visit(expected.type, [&]<class T>(T) { return check_values(expected, as<T>(result)); });
}

void take_magnitudes(Type type, Bytes values) {
  visit(type, [&]<class T>(T) {
    if constexpr (std::is_floating_point_v<T>) {
      for (T& value : as<T>(values)) value = std::abs(value);
    }
  });
}

std::uint64_t fingerprint(ConstBytes bytes) {
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace venturi::bench
