// The frame that travels in place of a message: a header, the encoded chunks, and padding.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "algorithms/engine/transport.h"
#include "shim/sends/pooled_buffer.h"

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

/// Frames have lengths that programs seldom choose: odd, and a whole number of steps apart.
inline constexpr std::uint64_t frame_length_step = 64;
inline constexpr std::uint64_t shortest_frame = 209;

constexpr std::uint64_t padded_frame_length(std::uint64_t bytes) {
  const std::uint64_t excess = std::max(bytes, shortest_frame) - shortest_frame;
  return shortest_frame + (excess + frame_length_step - 1) / frame_length_step * frame_length_step;
}

/// Every receive needs this much memory of ours at most. A message that needs more goes natively.
inline constexpr std::uint64_t longest_frame = padded_frame_length(std::uint64_t{8} << 20);

constexpr bool is_frame_length(std::uint64_t bytes) {
  return bytes <= longest_frame && padded_frame_length(bytes) == bytes;
}

/// Takes the scratch that one thread needs to encode and decode.
void reserve_frame_scratch();

/// Empty if the frame would have more than `most_bytes`. Fills in `identity.frame_bytes`.
PooledBuffer encode_frame(FrameIdentity identity, const Encoding& encoding, const Stream& message,
                          std::uint64_t message_bytes, std::uint64_t most_bytes);

/// Notes in a frame that it travels with zeros behind it, as long as its message would.
void note_padding_to_message_size(Bytes frame);

bool begins_with(ConstBytes bytes, const Mark& mark);

/// The size of the message, if what begins with `head` is that frame.
std::optional<std::uint64_t> framed_size(ConstBytes head, const FrameIdentity& expected);

/// Writes the message, or its first `room` bytes. False if the frame is corrupt.
[[nodiscard]] bool decode_frame(ConstBytes frame, const Stream& message, std::uint64_t room);

}  // namespace venturi::p2p
