// What all frames share: the first byte, and cursors to write and to read the rest.
#pragma once

#include <bit>
#include <cstring>

#include "compress/codec.h"

namespace venturi {

static_assert(std::endian::native == std::endian::little, "frames are little-endian");

/// A frame's first byte. `partial` is followed by a scale, a count of roundings and a frame of
/// another format, and `patched` holds a lossy one.
enum class Format : std::uint8_t { constant = 1, packed, lz4, zfp, partial, patched, columns };

template <class T>
T load_as(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store_as(std::byte* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

/// The largest frame that may be left in `frame`; the rest of it is slack.
inline std::size_t frame_limit(Bytes frame) { return frame.size() - frame_slack_bytes; }

/// Appends without checks: its user has made sure of the room.
class Writer {
 public:
  explicit Writer(std::byte* start) : next_(start) {}

  template <class T>
  void put(T value) {
    store_as(next_, value);
    next_ += sizeof value;
  }
  void append(ConstBytes bytes) {
    if (!bytes.empty()) std::memcpy(next_, bytes.data(), bytes.size());
    next_ += bytes.size();
  }
  void skip(std::size_t bytes) { next_ += bytes; }
  [[nodiscard]] std::byte* position() const { return next_; }
  [[nodiscard]] std::size_t bytes_since(const std::byte* start) const {
    return static_cast<std::size_t>(next_ - start);
  }

 private:
  std::byte* next_;
};

/// Reads bytes that may be corrupt. Past the end it gives zeros and empty spans, and has `failed`.
class Reader {
 public:
  explicit Reader(ConstBytes bytes) : rest_(bytes) {}

  ConstBytes take(std::size_t bytes) {
    if (bytes > rest_.size()) [[unlikely]] {
      failed_ = true;
      return {};
    }
    const ConstBytes taken = rest_.first(bytes);
    rest_ = rest_.subspan(bytes);
    return taken;
  }
  template <class T>
  T get() {
    const ConstBytes bytes = take(sizeof(T));
    return bytes.empty() ? T{} : load_as<T>(bytes.data());
  }
  /// The next byte, or zero at the end.
  [[nodiscard]] unsigned peek() const {
    return rest_.empty() ? 0 : std::to_integer<unsigned>(rest_.front());
  }
  [[nodiscard]] ConstBytes rest() const { return rest_; }
  [[nodiscard]] bool failed() const { return failed_; }

 private:
  ConstBytes rest_;
  bool failed_ = false;
};

}  // namespace venturi
