// Observe mode's estimate of what the data of one kind of call would compress to.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "config/decide.h"

namespace venturi {

/// Bounds that are successive powers of ten, from the tightest.
template <int lowest_power, int highest_power>
struct Ladder {
  static constexpr int lowest = lowest_power;
  static constexpr int highest = highest_power;

  double& at(int power) { return bytes.at(std::size_t(power - lowest)); }
  [[nodiscard]] double at(int power) const { return bytes.at(std::size_t(power - lowest)); }

  /// Encoded, at each bound.
  std::array<double, highest - lowest + 1> bytes{};
};

/// The double nearest to 10^power.
double power_of_ten(int power);

/// Each sample stands for the bytes of all calls since the one before it, so all sizes add up
/// across calls and ranks.
struct Samples {
  /// Smaller calls are not worth a sample's time.
  static constexpr std::uint64_t smallest_call_bytes = 16384;

  /// Counts the data and, ever more rarely, encodes a sample of it. `untyped`: the program declared
  /// it as bytes.
  void offer(const Call& call, Element element, ConstBytes data, Workspace& workspace,
             bool untyped = false);
  /// Whether the next `offer` encodes a sample.
  [[nodiscard]] bool is_due() const { return calls_to_skip == 0; }
  void merge(const Samples& other);

  std::uint64_t taken = 0;
  double raw_bytes = 0;
  /// The part of `raw_bytes` that a bound would apply to.
  double floating_bytes = 0;
  double untyped_bytes = 0;
  double lossless_bytes = 0;
  Ladder<-24, 18> absolute;
  Ladder<-8, -2> relative;
  Ladder<-14, -2> range;
  /// Of the ordinary values: no NaN, infinity or fill value.
  double lowest = std::numeric_limits<double>::max();
  double highest = std::numeric_limits<double>::lowest();

  std::uint64_t calls_to_skip = 0;
  std::uint64_t unsampled_bytes = 0;
};

}  // namespace venturi
