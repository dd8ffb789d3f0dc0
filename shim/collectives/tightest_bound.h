// The bound of a reduction whose ranks have entered it from different sites.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>

#include "shim/collectives/rooted.h"

namespace venturi {

/// Collective. All ranks' bounds hold in a reduction, so it has the least error of each kind that
/// any states, and none if any rank has no bound.
inline Bound agree_on_tightest(Bound own, const Invocation& call, Channel& channel) {
  // Positive numbers sort as their bits do, so the least has the largest distance from the top.
  const auto to_word = [](double error) {
    const auto bits = std::bit_cast<std::int64_t>(error);
    return bits > 0 ? INT64_MAX - bits : 0;
  };
  const auto to_error = [](std::int64_t word) {
    return std::bit_cast<double>(word > 0 ? INT64_MAX - word : 0);
  };
  std::array<std::int64_t, 4> words{own.allows_loss() ? 0 : 1, to_word(own.absolute),
                                    to_word(own.relative), to_word(own.range)};
  const std::optional<Group> team = participants(call, channel);
  channel.agree_on_maximum(team ? &*team : nullptr, words);
  if (words[0] != 0) return {};
  return {to_error(words[1]), to_error(words[2]), to_error(words[3])};
}

}  // namespace venturi
