// Test data, with the same bits on every machine, and a round trip through the codecs.
#pragma once

#include <cstring>
#include <random>
#include <string_view>
#include <vector>

#include "compress/frame.h"

namespace venturi::test {

using Data = std::vector<std::byte>;
/// The engine is specified bit for bit; the standard's distributions are not.
using Random = std::mt19937_64;

inline constexpr std::size_t usual_chunk_bytes = std::size_t{128} << 10;
inline constexpr std::array floating_elements{Element::f32, Element::f64, Element::c32,
                                              Element::c64};

enum class Field {
  /// A random walk around 280 with steps below 1.
  smooth,
  /// Independent values in (-1, 1).
  rough,
  /// `smooth` with short runs of the fill value -1e34.
  coast,
  /// A random walk on whole numbers.
  whole,
  /// Nine in ten are zero.
  sparse,
  /// `smooth`, strewn with NaN, infinities, zeros, subnormal and huge values.
  special,
  /// Magnitudes from 1e-35 to 1e35.
  wide,
  /// Bell-shaped around zero, with full mantissas.
  bell,
  /// Records of a whole number, an integer that is stored bit for bit, and two `rough` values.
  records,
  /// Random bits.
  noise,
};
inline constexpr std::array all_fields{Field::smooth,  Field::rough,   Field::coast, Field::whole,
                                       Field::sparse,  Field::special, Field::wide,  Field::bell,
                                       Field::records, Field::noise};

/// Floats unless the element's words have 8 bytes.
Data make_field(Field field, Element element, std::size_t bytes, std::uint64_t seed = 1);

/// Packed records, with a letter of `layout` for each field.
///   b  a byte below 4            h  a random walk in 16 bits      k  a 32-bit integer below 8
///   i  a 32-bit counter          l  a 64-bit counter              v  20 random bits in 64
///   f  a `rough` float           w  a `smooth` float
///   d  a `rough` double          p  a `smooth` double             n  a counter in a double
Data make_records(std::string_view layout, std::size_t bytes, std::uint64_t seed = 1);

template <class T>
Data bytes_of(const std::vector<T>& values) {
  const ConstBytes bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

template <class T>
std::vector<T> values_of(ConstBytes bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  std::memcpy(values.data(), bytes.data(), values.size() * sizeof(T));
  return values;
}

/// Doubles, each times `factor`.
Data scaled(const Data& doubles, double factor);

struct Trip {
  /// Empty if the chunk went raw.
  Data frame;
  Data decoded;
  bool lossy = false;
  double ratio = 1;
};

/// Every buffer starts `misalign` bytes off and ends exactly, for AddressSanitizer. Throws if the
/// frame breaks a rule that holds for all frames.
Trip round_trip(const Encoding& encoding, ConstBytes chunk, std::size_t misalign = 0);

/// Of the lossy frame, if it is patched.
Format format_of(const Trip& trip);

Data snapped(Element element, Bound bound, ConstBytes values);

Workspace& shared_workspace();

}  // namespace venturi::test
