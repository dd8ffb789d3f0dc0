// The frame that travels in place of a message: a header, the encoded chunks, and padding.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <optional>

#include "algorithms/engine/transport.h"
#include "shim/requests/pooled_buffer.h"

namespace venturi::p2p {

/// Random, and the same on all ranks of a job.
using Mark = std::array<std::uint64_t, 2>;

/// All that a frame's receiver knows of it beforehand. So even the copy of a frame is plain data
/// if another rank sends it, or if it has another tag or length.
struct FrameIdentity {
  Mark mark{};
  std::int32_t source = 0;
  std::int32_t tag = 0;
  std::uint64_t frame_bytes = 0;

  friend bool operator==(const FrameIdentity&, const FrameIdentity&) = default;
};

struct FrameHeader {
  FrameIdentity identity;
  std::uint64_t message_bytes = 0;
};

/// An odd multiple of 16, as all frames' lengths are: whole elements, in a size that programs
/// seldom choose.
inline constexpr std::uint64_t shortest_frame = 208;
inline constexpr std::uint64_t longest_frame = INT_MAX;

/// Frames have one of 64 lengths in each octave, or fewer.
constexpr std::uint64_t padded_frame_length(std::uint64_t bytes) {
  const std::uint64_t excess = std::max(bytes, shortest_frame) - shortest_frame;
  const std::uint64_t step = std::max<std::uint64_t>(256, std::bit_floor(excess) / 64);
  return shortest_frame + ((excess + step - 1) & ~(step - 1));
}

constexpr bool is_frame_length(std::uint64_t bytes) {
  return bytes <= longest_frame && padded_frame_length(bytes) == bytes;
}

/// Empty if the frame would have more than `most_bytes`. Fills in `identity.frame_bytes`.
PooledBuffer encode_frame(FrameIdentity identity, const Encoding& encoding, const Stream& message,
                          std::uint64_t message_bytes, std::uint64_t most_bytes);

/// The size of the message, if what begins with `head` is that frame.
std::optional<std::uint64_t> framed_size(ConstBytes head, const FrameIdentity& expected);

/// Writes the message, or its first `room` bytes. False if the frame is corrupt.
[[nodiscard]] bool decode_frame(ConstBytes frame, const Stream& message, std::uint64_t room);

}  // namespace venturi::p2p
