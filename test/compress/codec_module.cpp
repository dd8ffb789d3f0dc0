#include <vector>

#include "compress/codec.h"

/// Sends whole numbers through a codec. Returns the frame's first byte, or zero if that fails.
extern "C" [[gnu::visibility("default")]] int format_used_by(venturi::Codec codec) {
  std::vector<float> sent(4096);
  for (std::size_t i = 0; i < sent.size(); ++i) sent[i] = static_cast<float>(i);
  std::vector<float> received(sent.size());
  std::vector<std::byte> frame(sent.size() * sizeof(float) + venturi::frame_slack_bytes);
  venturi::Workspace workspace;
  const auto chunk = std::as_bytes(std::span(sent));
  frame.resize(encode({codec, venturi::Element::f32}, chunk, frame, workspace).frame_bytes);
  const bool decoded = decode(frame, std::as_writable_bytes(std::span(received)), workspace);
  return decoded && received == sent ? std::to_integer<int>(frame[0]) : 0;
}
