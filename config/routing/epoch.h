// Where no rank knows a call's size, the ranks compare sizes, but only on some calls: that adds
// half to a small call's time. They choose those calls by counting, and so all choose alike.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "algorithms/blocks.h"

namespace venturi {

/// Between two calls on which the ranks talk.
inline constexpr std::uint64_t longest_gap = 512;

/// Up to a quarter less, alike on all ranks, so that the ranks' talks cannot fall in step with a
/// program's loop.
constexpr std::uint64_t staggered(std::uint64_t gap, std::uint64_t round) {
  return gap - (round * 0x9e3779b97f4a7c15 >> 32) % (divide_up(gap - 1, 4) + 1);
}

class SizeProbe {
 public:
  /// A communicator that is made for a call or two never pays.
  static constexpr std::uint64_t first_call = 4;

  /// Counts a call, and tells whether the ranks compare on it. `matters` is this rank's own view.
  bool due(bool matters) {
    if (watched_calls_ > 0) --watched_calls_;
    if (calls_to_skip_ == 0) return true;
    --calls_to_skip_;
    missed_ = missed_ || matters;
    return false;
  }

  /// Whether a call that mattered to this rank has passed since the last comparison.
  bool take_missed() { return std::exchange(missed_, false); }

  /// After a comparison: the next is further away than this one was, but at most `most` calls.
  /// Gives that distance.
  std::uint64_t back_off(std::uint64_t most = longest_gap) {
    gap_ = watched_calls_ > 0 ? 1 : std::min(2 * gap_, most);
    calls_to_skip_ = staggered(gap_, comparisons_++) - 1;
    return calls_to_skip_ + 1;
  }

  /// The ranks compare on each of the next `calls` calls.
  void watch(std::uint64_t calls) {
    watched_calls_ = calls;
    calls_to_skip_ = 0;
  }

 private:
  std::uint64_t calls_to_skip_ = first_call - 1;
  std::uint64_t gap_ = first_call;
  std::uint64_t watched_calls_ = 0;
  std::uint64_t comparisons_ = 0;
  bool missed_ = false;
};

}  // namespace venturi
