// The codecs' one interface: a chunk in, a self-describing frame out, and back.
// Nothing here allocates after a Workspace is made (but for its first use of zfp), and nothing
// depends on or changes the caller's floating-point environment.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

namespace venturi {

using Bytes = std::span<std::byte>;
using ConstBytes = std::span<const std::byte>;

/// `automatic` is `quant` where a bound applies and the best lossless codec elsewhere.
enum class Codec : std::uint8_t { automatic, raw, lz4, quant, zfp };
inline constexpr std::array<std::string_view, 5> codec_names{"auto", "raw", "lz4", "quant", "zfp"};

/// What a chunk is made of. `c32` and `c64` are interleaved pairs of `f32` and `f64`.
enum class Element : std::uint8_t { bytes, int16, int32, int64, f32, f64, c32, c64 };

constexpr bool is_floating(Element element) { return element >= Element::f32; }
constexpr bool is_single(Element element) {
  return element == Element::f32 || element == Element::c32;
}
constexpr bool is_complex(Element element) { return element >= Element::c32; }

/// The error allowed in each real value. A zero member states no bound of its kind, and with all
/// zero nothing may be lost.
struct Bound {
  double absolute = 0;
  double relative = 0;
  /// A share of the largest magnitude among the values that may change.
  double range = 0;

  /// By the bits, since ranks must agree on it even if some have subnormal numbers count as zero.
  [[nodiscard]] constexpr bool allows_loss() const {
    const auto stated = [](double error) { return std::bit_cast<std::int64_t>(error) > 0; };
    return stated(absolute) || stated(relative) || stated(range);
  }
  friend bool operator==(const Bound&, const Bound&) = default;
};

/// Magnitudes from here on mark missing data, whether they repeat or not.
inline constexpr double smallest_fill_value = 1e20;

/// The other bounds have no scale for such a value to spoil, and treat it like any other.
constexpr double smallest_certain_fill(Bound bound) {
  return bound.range > 0 ? smallest_fill_value : std::numeric_limits<double>::infinity();
}

/// In doubles, whole numbers up to this magnitude arrive exactly.
inline constexpr double largest_kept_whole_number = 0x1p48;

constexpr bool is_kept_whole_number(double value) {
  return value >= -largest_kept_whole_number && value <= largest_kept_whole_number &&
         static_cast<double>(static_cast<std::int64_t>(value)) == value;
}

struct Encoding {
  Codec codec = Codec::automatic;
  Element element = Element::bytes;
  /// Ignored unless the element is floating and the codec is `automatic`, `quant` or `zfp`.
  Bound bound;
  /// Lose no bit, whatever the chunk holds. `bound` then only says which grid most values lie on,
  /// as a result of `snap`, of decoding, or of minima and maxima of such values.
  bool exact = false;
  /// Stands in for the chunk's own `range_scale` under `bound.range`, and travels in the frame.
  std::optional<double> scale;
  /// For a partial result of a reduction: how many lossy frames went into it. The frame carries
  /// this number, plus one if it is lossy itself.
  std::optional<std::uint32_t> roundings;
};

struct Encoded {
  /// Less than the chunk's size; or zero, when the chunk did not shrink and must travel raw.
  std::size_t frame_bytes = 0;
  /// Decoding may give other bits than the chunk's.
  bool lossy = false;
};

inline constexpr std::size_t max_chunk_bytes = std::size_t{1} << 20;

/// Room that a buffer given to `encode` needs beyond the chunk's size.
inline constexpr std::size_t frame_slack_bytes = 4096;

/// Scratch memory for one thread's codec calls.
class Workspace {
 public:
  Workspace();
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  struct Memory;
  [[nodiscard]] Memory& memory() const { return *memory_; }

 private:
  std::unique_ptr<Memory> memory_;
};

/// The chunk may have any alignment, and any size up to `max_chunk_bytes`.
Encoded encode(const Encoding& encoding, ConstBytes chunk, Bytes frame, Workspace& workspace);

/// Fills `chunk`, which has the size of the encoded one. False for a truncated or corrupt frame.
[[nodiscard]] bool decode(ConstBytes frame, Bytes chunk, Workspace& workspace);

/// The `Encoding::scale` that a frame was made with, or zero.
[[nodiscard]] double scale_of(ConstBytes frame);

/// What a frame carries of `Encoding::roundings`, or zero.
[[nodiscard]] std::uint32_t roundings_of(ConstBytes frame);

/// Copies `values` to `snapped` (which may be the same memory), moving each within `bound` onto the
/// grid of `quant`. Whole numbers, both extremes and what cannot be moved there are kept exactly.
void snap(Element element, Bound bound, ConstBytes values, Bytes snapped);

/// What the codecs take `Bound::range` to be a share of: the largest magnitude, without the values
/// that arrive exactly and without both extremes. Zero if the element is not floating.
[[nodiscard]] double range_scale(Element element, ConstBytes values);

/// Guesses from a small sample whether lossless encoding would shrink `data`, of any size.
[[nodiscard]] bool looks_compressible(Element element, ConstBytes data, Workspace& workspace);

/// The vector instruction set that the codecs use on this CPU.
std::string_view instruction_set();

/// Loads the zfp library. Without it `Codec::zfp` acts as `quant`, and zfp frames do not decode.
bool zfp_available();

}  // namespace venturi
