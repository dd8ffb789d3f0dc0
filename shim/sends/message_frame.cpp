#include "shim/sends/message_frame.h"

#include <mutex>
#include <vector>

#include "compress/frame.h"

namespace venturi::p2p {
namespace {

/// A chunk and its encoding stay in the cache together.
constexpr std::size_t chunk_bytes = std::size_t{256} << 10;

/// Comes before each chunk: the length of its encoding, or zero if it is raw.
using ChunkLength = std::uint32_t;

struct Scratch {
  Workspace workspace;
  alignas(64) std::array<std::byte, chunk_bytes> plain;
  alignas(64) std::array<std::byte, chunk_bytes + frame_slack_bytes> encoded;
};

/// Not thread_local: that is gone before the exit handlers run, which may still send.
class BorrowedScratch {
 public:
  BorrowedScratch() {
    const std::lock_guard lock(mutex_);
    if (spares().empty()) spares().push_back(std::make_unique_for_overwrite<Scratch>());
    scratch_ = std::move(spares().back());
    spares().pop_back();
  }
  ~BorrowedScratch() {
    const std::lock_guard lock(mutex_);
    spares().push_back(std::move(scratch_));
  }

  Scratch* operator->() const { return scratch_.get(); }

 private:
  static std::vector<std::unique_ptr<Scratch>>& spares() {
    static auto* const all = new std::vector<std::unique_ptr<Scratch>>;
    return *all;
  }

  static inline std::mutex mutex_;
  std::unique_ptr<Scratch> scratch_;
};

}  // namespace

void reserve_frame_scratch() { const BorrowedScratch scratch; }

PooledBuffer encode_frame(FrameIdentity identity, const Encoding& encoding, const Stream& message,
                          std::uint64_t message_bytes, std::uint64_t most_bytes) {
  most_bytes = std::min(most_bytes, longest_frame);
  if (most_bytes < shortest_frame) return {};
  const BorrowedScratch scratch;
  PooledBuffer frame = PooledBuffer::if_memory_is_ample(most_bytes);
  if (!frame) return {};
  std::byte* const start = frame.bytes().data();
  Writer out(start + sizeof(FrameHeader));
  for (std::uint64_t offset = 0; offset < message_bytes; offset += chunk_bytes) {
    const std::size_t bytes = std::min<std::uint64_t>(chunk_bytes, message_bytes - offset);
    const std::byte* const in_place = message.direct(offset, bytes);
    if (in_place == nullptr) message.read(offset, {scratch->plain.data(), bytes});
    const ConstBytes chunk(in_place != nullptr ? in_place : scratch->plain.data(), bytes);
    const std::size_t length =
        encode(encoding, chunk, scratch->encoded, scratch->workspace).frame_bytes;
    const ConstBytes body = length > 0 ? ConstBytes(scratch->encoded).first(length) : chunk;
    if (out.bytes_since(start) + sizeof(ChunkLength) + body.size() > most_bytes) return {};
    out.put(static_cast<ChunkLength>(length));
    out.append(body);
  }
  identity.frame_bytes = padded_frame_length(out.bytes_since(start));
  if (identity.frame_bytes > most_bytes) return {};
  std::fill(out.position(), start + identity.frame_bytes, std::byte{});
  store_as(start, FrameHeader{identity, message_bytes});
  frame.shrink(identity.frame_bytes);
  return frame;
}

void note_padding_to_message_size(Bytes frame) {
  auto header = Reader(frame).get<FrameHeader>();
  header.identity.frame_bytes = header.message_bytes;
  store_as(frame.data(), header);
}

bool begins_with(ConstBytes bytes, const Mark& mark) {
  return bytes.size() >= sizeof mark && Reader(bytes).get<Mark>() == mark;
}

std::optional<std::uint64_t> framed_size(ConstBytes head, const FrameIdentity& expected) {
  if (expected.frame_bytes < shortest_frame) return std::nullopt;
  const auto header = Reader(head).get<FrameHeader>();
  return header.identity == expected ? std::optional(header.message_bytes) : std::nullopt;
}

bool decode_frame(ConstBytes frame, const Stream& message, std::uint64_t room) {
  const BorrowedScratch scratch;
  Reader in(frame);
  const std::uint64_t message_bytes = in.get<FrameHeader>().message_bytes;
  for (std::uint64_t offset = 0; offset < std::min(message_bytes, room); offset += chunk_bytes) {
    const std::size_t bytes = std::min<std::uint64_t>(chunk_bytes, message_bytes - offset);
    const std::size_t wanted = std::min<std::uint64_t>(bytes, room - offset);
    const auto length = in.get<ChunkLength>();
    const ConstBytes body = in.take(length > 0 ? length : bytes);
    if (in.failed()) return false;
    if (length == 0) {
      message.write(offset, body.first(wanted));
      continue;
    }
    std::byte* const in_place = wanted == bytes ? message.direct(offset, bytes) : nullptr;
    const Bytes chunk(in_place != nullptr ? in_place : scratch->plain.data(), bytes);
    if (!decode(body, chunk, scratch->workspace)) return false;
    if (in_place == nullptr) message.write(offset, chunk.first(wanted));
  }
  return true;
}

}  // namespace venturi::p2p
