// The link in whose bytes `Network` states its costs.
#pragma once

#include <cstdint>

namespace venturi {

inline constexpr double bytes_per_gigabit = 1e9 / 8;
inline constexpr double model_gigabits = 100;

constexpr double seconds_on_model_link(std::uint64_t bytes) {
  return static_cast<double>(bytes) / (model_gigabits * bytes_per_gigabit);
}

}  // namespace venturi
