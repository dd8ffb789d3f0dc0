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

  /// False unless `next` follows at once. Runs also end at every multiple of `most_words`, which
  /// no vector crosses, so that all instruction sets find the same ones.
  bool extend(Run next) {
    if (end() != next.first() || next.first() % most_words == 0) return false;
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
  /// How many words those runs have; or zero if it is a plateau, whose codes are like the others.
  std::size_t outlying_words = 0;
  /// The words that hold it, unless it is common.
  std::array<Run, most_runs> runs{};

  [[nodiscard]] bool has_too_many_runs() const { return count > most_runs; }
  /// Escapes serve it better than patches.
  [[nodiscard]] bool is_common() const { return has_too_many_runs() || outlying_words > most_runs; }
  [[nodiscard]] bool is_rare() const { return count > 0 && !is_common(); }

  /// In rising order, and only until it has too many.
  void add(Run run) {
    if (count == 0 || !runs[count - 1].extend(run)) {
      if (++count > most_runs) return;
      runs[count - 1] = run;
    }
    outlying_words += run.words();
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
