#include "shim/requests/pooled_buffer.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <vector>

#include "shim/requests/message_frame.h"

namespace venturi::p2p {
namespace {

struct Pool {
  static constexpr std::size_t most_buffers = 64;
  static constexpr std::size_t most_bytes = std::size_t{64} << 20;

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

}  // namespace

PooledBuffer::PooledBuffer(std::size_t size) : capacity_(size), size_(size) {
  Pool& kept = pool();
  const std::lock_guard lock(kept.mutex);
  // So a frame, which saves a quarter, takes no more memory than its message.
  const auto fits = std::find_if(kept.spares.rbegin(), kept.spares.rend(), [&](const auto& spare) {
    return spare.capacity >= size && spare.capacity <= size + size / 3;
  });
  if (fits == kept.spares.rend()) {
    memory_ = std::make_unique_for_overwrite<std::byte[]>(size);
    return;
  }
  memory_ = std::move(fits->memory);
  capacity_ = fits->capacity;
  kept.bytes -= capacity_;
  kept.spares.erase(std::next(fits).base());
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
