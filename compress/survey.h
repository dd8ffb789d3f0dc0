// Finds what may be a fill value in a chunk of floating values.
//
// A fill value is an extreme that repeats in a message. One chunk may hold it only once, so the
// extremes of every chunk arrive exactly, and count for nothing in the scale of `Bound::range`.
#pragma once

#include <limits>

#include "compress/codec.h"

namespace venturi {

/// Neighbouring words of a chunk. It has 32 bits, since patches carry it.
class Run {
 public:
  Run() = default;
  Run(std::size_t first, std::size_t words)
      : bits_(static_cast<std::uint32_t>(first % first_limit + (words - 1) * first_limit)) {}

  [[nodiscard]] std::size_t first() const { return bits_ % first_limit; }
  [[nodiscard]] std::size_t words() const { return bits_ / first_limit + 1; }
  [[nodiscard]] std::size_t end() const { return first() + words(); }

  /// False unless `next` follows at once, and the two are not too long together.
  bool extend(Run next) {
    if (end() != next.first() || words() + next.words() > most_words) return false;
    *this = {first(), words() + next.words()};
    return true;
  }

 private:
  static constexpr std::size_t first_limit = max_chunk_bytes / sizeof(float);
  static constexpr std::size_t most_words = (std::uint64_t{1} << 32) / first_limit;

  std::uint32_t bits_ = 0;
};

/// The lowest or the highest value, of those that no other rule keeps exact.
struct Extreme {
  static constexpr std::size_t most_runs = 16;

  double value = 0;
  /// In how many runs it occurs, counted up to one more than `most_runs`. Zero if there is none.
  std::size_t count = 0;
  /// The words that hold it, unless it is common.
  std::array<Run, most_runs> runs{};

  [[nodiscard]] bool is_common() const { return count > most_runs; }
  [[nodiscard]] bool is_rare() const { return count > 0 && !is_common(); }

  /// In rising order, and only until it is common.
  void add(Run run) {
    if (count > 0 && runs[count - 1].extend(run)) return;
    if (count < most_runs) runs[count] = run;
    ++count;
  }
};

/// Empty at first.
struct Interval {
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -std::numeric_limits<double>::infinity();
};

struct Survey {
  Extreme lowest;
  Extreme highest;
  /// The largest magnitude between the extremes, if it was asked for.
  double scale = 0;
  /// False if no whole number but zero can be among the values.
  bool may_hold_whole_numbers = true;
};

/// Leaves out NaN, the whole numbers that arrive exactly (but zero), and magnitudes from `ceiling`
/// on. The caller has a `VectorEnvironment`.
Survey survey_of(Element element, ConstBytes values, double ceiling, bool finds_scale);

/// Saves the pass over all values, given the intervals that `encode_packed` has noted. It finds no
/// scale, and needs room for one more interval than there are tiles.
Survey survey_from_tiles(Element element, ConstBytes values, std::span<Interval> intervals);

}  // namespace venturi
