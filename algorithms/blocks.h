// Byte ranges, and streams that are made of one block for each rank.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

namespace venturi {

/// Schedules cut data only at multiples of this, so that no cut splits a predefined datatype.
inline constexpr std::uint64_t cut_alignment = 32;

/// The engine's scratch memory is sized for this.
inline constexpr std::uint64_t largest_engine_chunk = 512 << 10;

/// The part of that memory in which a plan may keep values from one phase to the next.
inline constexpr std::uint64_t staging_bytes = 8 << 20;

/// So much more follows it, for blocks that arrive with their sizes, before there is a plan.
inline constexpr std::uint64_t attachment_bytes = 2 << 20;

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

/// Blocks that follow each other in one stream of bytes. Copies share their list.
class Blocks {
 public:
  Blocks() = default;

  template <class BytesOf>
  Blocks(int count, BytesOf bytes_of) : count_(count) {
    std::vector<std::uint64_t> starts(count + 1);
    for (int i = 0; i < count; ++i) starts[i + 1] = starts[i] + bytes_of(i);
    starts_ = std::make_shared<const std::vector<std::uint64_t>>(std::move(starts));
  }

  /// These need no list.
  static Blocks equal(int count, std::uint64_t bytes) {
    Blocks blocks;
    blocks.count_ = count;
    blocks.equal_bytes_ = bytes;
    return blocks;
  }

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] std::uint64_t total() const { return start(count_); }
  /// `total()` for `count()`.
  [[nodiscard]] std::uint64_t start(int i) const {
    return starts_ ? (*starts_)[i] : equal_bytes_ * i;
  }
  [[nodiscard]] ByteRange operator[](int i) const { return {start(i), start(i + 1) - start(i)}; }

  /// The block that holds this byte; `count()` past the end.
  [[nodiscard]] int containing(std::uint64_t offset) const {
    if (offset >= total()) return count_;
    if (!starts_) return static_cast<int>(offset / equal_bytes_);
    return static_cast<int>(std::ranges::upper_bound(*starts_, offset) - starts_->begin()) - 1;
  }

 private:
  int count_ = 0;
  std::uint64_t equal_bytes_ = 0;
  std::shared_ptr<const std::vector<std::uint64_t>> starts_;
};

}  // namespace venturi
