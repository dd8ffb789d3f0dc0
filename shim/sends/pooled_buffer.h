// Memory for messages in flight. It is reused, because fresh pages cost more than encoding does.
#pragma once

#include <memory>

#include "compress/codec.h"

namespace venturi::p2p {

class PooledBuffer {
 public:
  PooledBuffer() = default;
  /// Its contents are undefined.
  explicit PooledBuffer(std::size_t size);
  /// Empty if it would leave the program and its MPI short of memory.
  static PooledBuffer if_memory_is_ample(std::size_t size);
  PooledBuffer(PooledBuffer&& other) noexcept { swap(other); }
  PooledBuffer& operator=(PooledBuffer other) noexcept {
    swap(other);
    return *this;
  }
  ~PooledBuffer();

  explicit operator bool() const { return memory_ != nullptr; }
  [[nodiscard]] Bytes bytes() const { return {memory_.get(), size_}; }
  void shrink(std::size_t size) { size_ = size; }
  /// Moves the contents to smaller memory, if that saves much.
  void shrink_to_fit();

 private:
  static PooledBuffer from_pool(std::size_t size);
  void swap(PooledBuffer& other) noexcept;

  std::unique_ptr<std::byte[]> memory_;
  std::size_t capacity_ = 0;
  std::size_t size_ = 0;
};

}  // namespace venturi::p2p
