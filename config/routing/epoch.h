// Ranks compare their sizes or their data only now and then, since that costs messages. An epoch is
// the run of calls between two comparisons. All ranks count the same calls, so they end it
// together. A sender also counts so between its tries at data that did not shrink.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "algorithms/blocks.h"

namespace venturi {

/// In calls.
inline constexpr std::uint64_t longest_epoch = 512;

/// Up to a quarter less, alike on all ranks, so that epochs cannot fall in step with a program's
/// loop.
constexpr std::uint64_t staggered(std::uint64_t calls, std::uint64_t round) {
  return calls - (round * 0x9e3779b97f4a7c15 >> 32) % (divide_up(calls - 1, 4) + 1);
}

class Epoch {
 public:
  /// The next epoch is due on this call, counting from 1.
  explicit Epoch(std::uint64_t first_due = 1) : calls_left_(first_due - 1), length_(first_due) {}

  /// Counts a call. True if the ranks must compare now. Pass `matters` if this rank would have
  /// liked to; `take_missed` tells of that later.
  bool due(bool matters = false) {
    if (watched_calls_ > 0) --watched_calls_;
    if (calls_left_ == 0) return true;
    --calls_left_;
    missed_ = missed_ || matters;
    return false;
  }

  [[nodiscard]] std::uint64_t calls_left() const { return calls_left_; }
  bool take_missed() { return std::exchange(missed_, false); }

  /// Begins an epoch of so many `calls`, the present one included.
  void begin(std::uint64_t calls) { calls_left_ = std::max<std::uint64_t>(calls, 1) - 1; }

  /// Begins one about twice as long as the last, but of at most `most` calls. Gives its length.
  std::uint64_t back_off(std::uint64_t most = longest_epoch) {
    length_ = watched_calls_ > 0 ? 1 : std::min(2 * length_, most);
    begin(staggered(length_, rounds_++));
    return calls_left_ + 1;
  }

  /// Each of the next `calls` calls is an epoch of its own.
  void watch(std::uint64_t calls) {
    watched_calls_ = calls;
    calls_left_ = 0;
  }

 private:
  std::uint64_t calls_left_;
  std::uint64_t length_;
  std::uint64_t watched_calls_ = 0;
  std::uint64_t rounds_ = 0;
  bool missed_ = false;
};

}  // namespace venturi
