// Byte ranges, and streams that are made of one block for each rank.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace venturi {

/// Schedules cut data only at multiples of this, so that no cut splits a predefined datatype.
inline constexpr std::uint64_t cut_alignment = 32;

/// The engine's scratch memory is sized for this.
inline constexpr std::uint64_t largest_engine_chunk = 512 << 10;

constexpr std::uint64_t divide_up(std::uint64_t n, std::uint64_t d) { return (n + d - 1) / d; }

/// `total * part / parts`, without overflow.
constexpr std::uint64_t fraction(std::uint64_t total, std::uint64_t part, std::uint64_t parts) {
  return total / parts * part + total % parts * part / parts;
}

struct ByteRange {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;

  [[nodiscard]] constexpr std::uint64_t end() const { return offset + bytes; }

  /// One of `slices` nearly equal slices, which may be empty.
  [[nodiscard]] constexpr ByteRange slice(int index, int slices) const {
    const auto cut = [&](int i) {
      return std::min(bytes, fraction(divide_up(bytes, cut_alignment), i, slices) * cut_alignment);
    };
    return {offset + cut(index), cut(index + 1) - cut(index)};
  }
};

/// Blocks that follow each other in one stream of bytes.
class Blocks {
 public:
  Blocks() = default;

  template <class BytesOf>
  Blocks(int count, BytesOf bytes_of) {
    starts_.reserve(count + 1);
    for (int i = 0; i < count; ++i) starts_.push_back(starts_.back() + bytes_of(i));
  }

  [[nodiscard]] int count() const { return static_cast<int>(starts_.size()) - 1; }
  [[nodiscard]] std::uint64_t total() const { return starts_.back(); }
  /// `total()` for `count()`.
  [[nodiscard]] std::uint64_t start(int i) const { return starts_[i]; }
  [[nodiscard]] ByteRange operator[](int i) const {
    return {starts_[i], starts_[i + 1] - starts_[i]};
  }

  /// The block that holds this byte; `count()` past the end.
  [[nodiscard]] int containing(std::uint64_t offset) const {
    const auto after = std::upper_bound(starts_.begin(), starts_.end(), offset);
    return static_cast<int>(after - starts_.begin()) - 1;
  }

 private:
  std::vector<std::uint64_t> starts_{0};
};

}  // namespace venturi
