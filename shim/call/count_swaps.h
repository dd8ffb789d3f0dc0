// When Allgatherv between groups exchanges its counts. The exchange adds half to a small call's
// time, so after a long run of small calls most go native without it. Both groups keep this in
// step.
#pragma once

#include <cstdint>

namespace venturi {

class CountSwaps {
 public:
  /// `receives_much` is what this group alone can tell.
  bool skip(bool receives_much) {
    const bool skipped = small_calls_ >= 64 && small_calls_ % 32 != 0;
    if (skipped) {
      ++small_calls_;
      missed_ = missed_ || receives_much;
    }
    return skipped;
  }

  /// Whether a skipped call since the last exchange was large.
  [[nodiscard]] bool missed() const { return missed_; }

  /// After an exchange, with what both groups know then.
  void heard(bool any_large) {
    small_calls_ = any_large ? -1024 : small_calls_ + 1;
    missed_ = false;
  }

 private:
  std::int64_t small_calls_ = 0;
  bool missed_ = false;
};

}  // namespace venturi
