// A vector's bytes, as the engine and the frames of sends see a user's buffer.
#pragma once

#include <vector>

#include "algorithms/engine/memory_stream.h"

namespace venturi {

class SpanStream final : public MemoryStream {
 public:
  template <class Value>
  SpanStream(std::vector<Value>& values, bool contiguous)
      : MemoryStream(std::as_writable_bytes(std::span(values))), contiguous_(contiguous) {}

  [[nodiscard]] std::byte* direct(std::uint64_t offset, std::size_t bytes) const override {
    return contiguous_ ? MemoryStream::direct(offset, bytes) : nullptr;
  }

 private:
  bool contiguous_;
};

}  // namespace venturi
