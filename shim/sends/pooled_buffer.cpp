#include "shim/sends/pooled_buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>
#include <new>
#include <vector>

#include "shim/sends/message_frame.h"

namespace venturi::p2p {
namespace {

struct Pool {
  static constexpr std::size_t most_buffers = 64;
  static constexpr std::size_t most_bytes = std::size_t{16} << 20;

  struct Spare {
    std::unique_ptr<std::byte[]> memory;
    std::size_t capacity;
  };

  Pool() { spares.reserve(most_buffers + 1); }

  std::mutex mutex;
  /// The oldest first.
  std::vector<Spare> spares;
  std::size_t bytes = 0;
};

Pool& pool() {
  // Never destroyed: exit handlers may still send.
  static auto* const instance = new Pool;
  return *instance;
}

/// Whether `size` more bytes leave room for others. The system is asked once in several MiB.
bool can_spare(std::size_t size) {
  constexpr std::size_t between_checks = std::size_t{4} << 20;
  constexpr std::size_t left_to_others = std::size_t{32} << 20;
  static std::atomic<std::size_t> unchecked;
  if ((unchecked += size) < between_checks) return true;
  void* const trial = mmap(nullptr, size + left_to_others, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (trial == MAP_FAILED) return false;
  munmap(trial, size + left_to_others);
  unchecked = 0;
  return true;
}

}  // namespace

PooledBuffer PooledBuffer::from_pool(std::size_t size) {
  Pool& kept = pool();
  const std::lock_guard lock(kept.mutex);
  const auto fits = std::find_if(kept.spares.rbegin(), kept.spares.rend(), [&](const auto& spare) {
    return spare.capacity >= size && spare.capacity <= size + size / 3;
  });
  PooledBuffer buffer;
  if (fits == kept.spares.rend()) return buffer;
  buffer.memory_ = std::move(fits->memory);
  buffer.capacity_ = fits->capacity;
  buffer.size_ = size;
  kept.bytes -= buffer.capacity_;
  kept.spares.erase(std::next(fits).base());
  return buffer;
}

PooledBuffer::PooledBuffer(std::size_t size) : PooledBuffer(from_pool(size)) {
  if (memory_) return;
  // A little more, so that it also serves the next message of nearly this size.
  const std::size_t capacity = size + size / 16;
  memory_ = std::make_unique_for_overwrite<std::byte[]>(capacity);
  capacity_ = capacity;
  size_ = size;
}

PooledBuffer PooledBuffer::if_memory_is_ample(std::size_t size) try {
  if (PooledBuffer spare = from_pool(size)) return spare;
  return can_spare(size) ? PooledBuffer(size) : PooledBuffer();
} catch (const std::bad_alloc&) {
  return {};
}

void PooledBuffer::shrink_to_fit() {
  if (capacity_ <= size_ + size_ / 3) return;
  PooledBuffer smaller(size_);
  std::ranges::copy(bytes(), smaller.bytes().begin());
  swap(smaller);
}

PooledBuffer::~PooledBuffer() {
  if (!memory_) return;
  // The program may get this memory from malloc, and send it unwritten.
  explicit_bzero(memory_.get(), std::min(capacity_, sizeof(Mark)));
  if (capacity_ > Pool::most_bytes) return;
  Pool& kept = pool();
  const std::lock_guard lock(kept.mutex);
  kept.spares.push_back({std::move(memory_), capacity_});
  kept.bytes += capacity_;
  while (kept.spares.size() > Pool::most_buffers || kept.bytes > Pool::most_bytes) {
    kept.bytes -= kept.spares.front().capacity;
    kept.spares.erase(kept.spares.begin());
  }
}

void PooledBuffer::swap(PooledBuffer& other) noexcept {
  std::swap(memory_, other.memory_);
  std::swap(capacity_, other.capacity_);
  std::swap(size_, other.size_);
}

}  // namespace venturi::p2p
