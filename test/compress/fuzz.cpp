// A libFuzzer target for the frames of chunks and of sends. Each input is decoded as a frame, and
// also encoded, judged, and decoded with one byte spoiled, which reaches deep without a corpus.
#include <cmath>
#include <cstdlib>
#include <vector>

#include "compress/accuracy.h"
#include "compress/frame.h"
#include "compress/records.h"
#include "shim/sends/message_frame.h"
#include "test/span_stream.h"

namespace venturi {
namespace {

using Data = std::vector<std::byte>;

void require(bool holds) {
  if (!holds) std::abort();
}

Encoding read_encoding(Reader& input) {
  const auto choice = input.get<std::uint16_t>();
  Encoding encoding{static_cast<Codec>(choice % 5), static_cast<Element>(choice / 5 % 8)};
  const double absolute = std::abs(input.get<float>());
  const double relative = std::abs(input.get<float>());
  if (absolute > 0 && choice / 40 % 2 == 0) encoding.bound.absolute = absolute;
  if (relative > 0 && choice / 80 % 2 == 0) encoding.bound.relative = relative;
  const double range = std::abs(input.get<float>());
  if (range > 0 && choice / 640 % 2 == 0) encoding.bound.range = range;
  // A larger scale than the chunk's own would allow what the judge does not.
  if (choice / 1280 % 8 == 0) encoding.scale = 0;
  if (choice / 10240 % 2 == 0) encoding.roundings = 1;
  encoding.exact = choice / 160 % 4 == 0;
  return encoding;
}

void exercise_send(const Encoding& encoding, Data message, std::size_t number, std::byte spoiler) {
  Data decoded(message.size());
  const SpanStream receiver(decoded, number % 2 == 0);
  static_cast<void>(p2p::decode_frame(message, receiver, decoded.size()));

  const p2p::PooledBuffer encoded = p2p::encode_frame(
      {}, encoding, SpanStream(message, number % 3 == 0), message.size(), message.size());
  if (!encoded) return;
  Data frame(encoded.bytes().begin(), encoded.bytes().end());
  require(p2p::framed_size(frame, {.frame_bytes = frame.size()}) == message.size());
  require(p2p::decode_frame(frame, receiver, decoded.size()));
  require(decoded == message ||
          compare(encoding.element, encoding.bound, message, decoded).violations == 0);

  frame[number / 8 % frame.size()] ^= spoiler;
  Data too_small(number % message.size());
  static_cast<void>(p2p::decode_frame(frame, SpanStream(too_small, true), too_small.size()));
}

/// The first record is the start of `input`. The bytes after that say which bits of it vary.
Data records_from(ConstBytes input, std::size_t number) {
  const std::size_t length = 1 + number / 8 % max_record_bytes;
  const auto at = [&](std::size_t index) { return input[index % input.size()]; };
  Data records(least_bytes_for_records + input.size());
  for (std::size_t i = 0; i < records.size(); ++i) {
    records[i] = at(i % length) ^ (at(length + i % length) & at(i + i / input.size()));
  }
  return records;
}

void exercise(Reader input) {
  static Workspace workspace;
  const Encoding encoding = read_encoding(input);
  const auto number = input.get<std::uint16_t>();
  const auto spoiler = input.get<std::byte>();
  const ConstBytes rest = input.rest();

  Data decoded(number);
  static_cast<void>(decode(rest, decoded, workspace));

  // Repeats, so that a short input fills several tiles.
  Data chunk;
  for (int copies = 1 + number % 8; copies > 0; --copies) {
    chunk.insert(chunk.end(), rest.begin(), rest.end());
  }
  chunk.shrink_to_fit();
  if (number % 7 < 3 && !rest.empty()) chunk = records_from(rest, number);
  if (number % 5 == 0) exercise_send(encoding, chunk, number, spoiler);
  Data room(chunk.size() + frame_slack_bytes);
  const Encoded encoded = encode(encoding, chunk, room, workspace);
  if (encoded.frame_bytes == 0) return;
  Data frame(room.data(), room.data() + encoded.frame_bytes);
  decoded = Data(chunk.size());
  require(decode(frame, decoded, workspace));
  require(!encoded.lossy || (is_floating(encoding.element) && !encoding.exact));
  require(encoded.lossy ? compare(encoding.element, encoding.bound, chunk, decoded).violations == 0
                        : decoded == chunk);

  frame[number / 8 % frame.size()] ^= spoiler;
  static_cast<void>(decode(frame, decoded, workspace));
}

}  // namespace
}  // namespace venturi

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  venturi::exercise(venturi::Reader(std::as_bytes(std::span(data, size))));
  return 0;
}
