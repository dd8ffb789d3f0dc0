// A vector's bytes, as the engine and the frames of sends see a user's buffer.
#pragma once

#include <cstring>
#include <vector>

#include "algorithms/engine/transport.h"

namespace venturi {

class SpanStream final : public Stream {
 public:
  template <class Value>
  SpanStream(std::vector<Value>& values, bool contiguous)
      : bytes_(std::as_writable_bytes(std::span(values))), contiguous_(contiguous) {}

  [[nodiscard]] std::byte* direct(std::uint64_t offset, std::size_t /*bytes*/) const override {
    return contiguous_ ? &bytes_[offset] : nullptr;
  }
  void read(std::uint64_t offset, Bytes into) const override {
    std::memcpy(into.data(), &bytes_[offset], into.size());
  }
  void write(std::uint64_t offset, ConstBytes from) const override {
    std::memcpy(&bytes_[offset], from.data(), from.size());
  }

 private:
  Bytes bytes_;
  bool contiguous_;
};

}  // namespace venturi
