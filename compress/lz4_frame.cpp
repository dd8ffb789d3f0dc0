#include "compress/lz4_frame.h"

#include "compress/shuffle.h"
#include "compress/workspace.h"

namespace venturi {

std::size_t encode_lz4(Shuffle by, ConstBytes chunk, Bytes frame, Workspace::Memory& memory) {
  Writer out(frame.data());
  out.put(Format::lz4);
  out.put(by.word_bytes);
  const std::size_t header_bytes = out.bytes_since(frame.data());
  if (frame_limit(frame) <= header_bytes) return 0;
  if (by.word_bytes > 1) {
    shuffle(by.word_bytes, chunk, memory.staging);
    chunk = Bytes(memory.staging).first(chunk.size());
  }
  const int block_bytes = LZ4_compress_fast_extState(
      &memory.lz4, reinterpret_cast<const char*>(chunk.data()),
      reinterpret_cast<char*>(out.position()), static_cast<int>(chunk.size()),
      static_cast<int>(frame_limit(frame) - header_bytes), 1);
  return block_bytes > 0 ? header_bytes + static_cast<std::size_t>(block_bytes) : 0;
}

bool decode_lz4(Reader body, Bytes chunk, Workspace::Memory& memory) {
  const auto word_bytes = body.get<std::uint8_t>();
  if (!std::has_single_bit(word_bytes) || word_bytes > sizeof(std::uint64_t)) return false;
  const Bytes planes = word_bytes > 1 ? Bytes(memory.staging).first(chunk.size()) : chunk;
  const auto size = static_cast<int>(planes.size());
  if (LZ4_decompress_safe(reinterpret_cast<const char*>(body.rest().data()),
                          reinterpret_cast<char*>(planes.data()),
                          static_cast<int>(body.rest().size()), size) != size) {
    return false;
  }
  if (word_bytes > 1) unshuffle(word_bytes, planes, chunk);
  return true;
}

}  // namespace venturi
