// Finds what may be a fill value in a chunk of floating values.
//
// A fill value is an extreme that repeats in a message. One chunk may hold it only once, so the
// extremes of every chunk arrive exactly, and count for nothing in the scale of `Bound::range`.
#pragma once

#include <limits>

#include "compress/codec.h"

namespace venturi {

/// The lowest or the highest value, of those that no other rule keeps exact.
struct Extreme {
  static constexpr std::size_t most_places = 16;

  double value = 0;
  /// How often it occurs, counted up to one more than `most_places`. Zero if there is none.
  std::size_t count = 0;
  /// The indices of the words that hold it, unless it is common.
  std::array<std::uint32_t, most_places> places{};

  [[nodiscard]] bool is_common() const { return count > most_places; }
  [[nodiscard]] bool is_rare() const { return count > 0 && !is_common(); }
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
