// A small sample of the data, and what it tells about the words there.
#pragma once

#include "compress/packing.h"

namespace venturi {

inline constexpr std::size_t max_sample_bytes = 4096;

/// Windows from all over `data`, joined in `room`; or `data` itself if it is that small.
/// The size of `room` is a multiple of 128.
ConstBytes take_sample(ConstBytes data, Bytes room);

/// Of 64 doubles from all over `data`, how many are whole numbers that must arrive exactly but
/// are no multiples of `step`. As escapes they would cost each value about that many bits.
int whole_numbers_off_grid(ConstBytes data, double step);

/// Guesses from a few values whether the lowest or the highest one is common, and has a code on
/// `grid` in place of an escape.
bool seems_to_round_common_extreme(const Packing& grid, ConstBytes values);

/// Guesses whether the values are multiples of a step that is no finer than that of `grid`, as
/// whole metres are under a bound of a decimetre. `room` is as for `take_sample`.
bool seems_as_coarse_as(const Packing& grid, ConstBytes values, Bytes room);

struct Traits {
  /// The word that most often repeats its near neighbour.
  std::optional<std::uint64_t> fill;

  // The rest reads the other words as floating numbers.

  /// The fill is much smaller or larger than all of them, and no mere plateau among them.
  bool fill_stands_apart = false;
  bool mixed_signs = false;
  /// Low mantissa bits that are always zero.
  std::uint8_t unused_bits = 0;
  /// A power of two of which nearly all are modest multiples, as whole numbers are of 1.
  std::optional<double> step;
};

/// `Traits::fill` alone, which takes less time.
std::optional<std::uint64_t> fill_of(ConstBytes sample, std::size_t word_bytes);

Traits traits_of(ConstBytes sample, std::size_t word_bytes);

}  // namespace venturi
