// How a packed frame turns each word of a chunk into an integer code.
#pragma once

#include <optional>

#include "compress/frame.h"

namespace venturi {

enum class Mapping : std::uint8_t {
  /// The word itself, without low bits that are zero.
  verbatim,
  /// The nearest multiple of `step`.
  absolute,
  /// The mantissa rounded; from where that is coarser than `step`, the nearest multiple of `step`.
  relative,
};

/// A word that has no code, or whose code would be too far off, is an escape and travels as it is.
struct Packing {
  Mapping mapping = Mapping::verbatim;
  std::uint8_t word_bytes = 4;
  /// How many codes back the prediction of a code lies: 1, or 2 for complex numbers.
  std::uint8_t stride = 1;
  /// Low mantissa bits that a code leaves out.
  std::uint8_t dropped_bits = 0;
  /// The sign is a code's lowest bit, which keeps x and -x close.
  bool sign_last = false;
  double step = 0;

  // Only the encoder needs the rest.

  /// Make an escape of every word that its code would not restore bit for bit.
  bool exact = true;
  /// The largest error under `Mapping::absolute`, unless `exact`.
  double tolerance = 0;
  /// A common word to make an escape of, where it costs one bit at most.
  std::optional<std::uint64_t> fill;
};

/// The grid for a floating element under a bound; none if the bound is too tight to have one.
std::optional<Packing> bounded_packing(Element element, Bound bound);

/// Whether the mappings can work with `step` without overflow or subnormal factors.
bool is_usable_step(double step, std::size_t word_bytes);

void write_packing(const Packing& packing, Writer& writer);
std::optional<Packing> read_packing(Reader& reader);

}  // namespace venturi
