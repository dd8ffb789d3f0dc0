// The network's speed, as measured in MPI_Init. Nonblocking calls and sends go by it, since they
// cannot time native MPI against our paths.
//
// Unlike `Network`, it comes from a clock. So it may only choose between paths that give the same
// bits, or under a rule that says `reproducible = false`.
#pragma once

#include <bit>
#include <chrono>
#include <cstdint>

namespace venturi {

/// The same on all ranks. Both times are zero if nothing was measured.
struct MeasuredLink {
  using Duration = std::chrono::nanoseconds;

  [[nodiscard]] constexpr bool is_known() const { return mebibyte_time.count() > 0; }

  [[nodiscard]] constexpr Duration time_for(std::uint64_t bytes) const {
    return mebibyte_time / 1024 * std::int64_t(bytes / 1024);
  }

  /// Whether compressing takes longer than sending what it saves, on typical data.
  [[nodiscard]] constexpr bool outruns_codec(bool bounded) const {
    return is_known() && gain_for(std::uint64_t{1} << 20, bounded) <= Duration();
  }

  /// Whether compression saves less time than the ranks need to agree on when the call runs.
  [[nodiscard]] constexpr bool favours_native(std::uint64_t bytes, int ranks, bool bounded) const {
    constexpr Duration waking_the_worker = std::chrono::microseconds(10);
    const Duration agreement = latency * int(std::bit_width(unsigned(ranks - 1)));
    return is_known() && gain_for(bytes, bounded) < 2 * agreement + waking_the_worker;
  }

  /// For how long a mebibyte holds up a rank while all ranks of its node send.
  Duration mebibyte_time{};
  /// Of the shortest message.
  Duration latency{};

 private:
  [[nodiscard]] constexpr Duration gain_for(std::uint64_t bytes, bool bounded) const {
    constexpr Duration coding_a_kibibyte{200};
    const std::uint64_t saved = bounded ? bytes - bytes / 4 : bytes / 3;
    return time_for(saved) - coding_a_kibibyte * std::int64_t(bytes / 1024);
  }
};

}  // namespace venturi
