// A stream whose bytes follow each other in this process's memory.
#pragma once

#include <cstring>

#include "algorithms/engine/transport.h"

namespace venturi {

class MemoryStream : public Stream {
 public:
  explicit MemoryStream(Bytes memory) : memory_(memory) {}

  [[nodiscard]] std::byte* direct(std::uint64_t offset, std::size_t /*bytes*/) const override {
    return &memory_[offset];
  }
  void read(std::uint64_t offset, Bytes into) const override {
    std::memcpy(into.data(), &memory_[offset], into.size());
  }
  void write(std::uint64_t offset, ConstBytes from) const override {
    std::memcpy(&memory_[offset], from.data(), from.size());
  }

 private:
  Bytes memory_;
};

}  // namespace venturi
