// How a packed frame turns each word of a chunk into an integer code.
#pragma once

#include <optional>

#include "compress/frame.h"
#include "compress/tolerance.h"

namespace venturi {

enum class Mapping : std::uint8_t {
  /// The word itself, without low bits that are zero.
  verbatim,
  /// The nearest multiple of `step`.
  absolute,
  /// The mantissa rounded; from where that is coarser than `step`, the nearest multiple of `step`.
  relative,
  /// As `absolute` for a `step` that is a power of two, which takes less work.
  fixed_point,
};

/// A word that has no code, or whose code would be too far off, is an escape and travels as it is.
struct Packing {
  Mapping mapping = Mapping::verbatim;
  std::uint8_t word_bytes = 4;
  /// Low mantissa bits that a code leaves out.
  std::uint8_t dropped_bits = 0;
  /// The sign is a code's lowest bit, which keeps x and -x close.
  bool sign_last = false;
  double step = 0;

  // Only the encoder needs the rest.

  /// How many codes back a prediction lies, unless a tile does better otherwise: 2 for pairs.
  std::uint8_t stride = 1;
  /// Make an escape of every word that its code would not restore bit for bit.
  bool exact = true;
  /// What a code may lose, unless `exact`.
  Tolerance tolerance;
  /// Leave in the workspace, for each tile, the interval of its values that are no escapes.
  /// Only for a tolerance without floor and ceiling.
  bool notes_intervals = false;
  /// The chunk's size if it has just been read, so that the one after it is worth prefetching.
  std::size_t cached_bytes = 0;
  /// A common word to make an escape of, where it costs one bit at most.
  std::optional<std::uint64_t> fill;
};

/// The grid for a floating element; none if the tolerance is too tight to have one.
std::optional<Packing> bounded_packing(Element element, const Tolerance& tolerance);

/// Whether the mapping can work with `step` without overflow or subnormal factors.
bool is_usable_step(Mapping mapping, double step, std::size_t word_bytes);

void write_packing(const Packing& packing, Writer& writer);
std::optional<Packing> read_packing(Reader& reader);

}  // namespace venturi
