// All the memory that one call at a time needs, whatever its size.
#pragma once

#include <memory>
#include <vector>

#include "algorithms/engine/task.h"
#include "algorithms/engine/worker_pool.h"

namespace venturi {

static_assert(largest_engine_chunk <= max_chunk_bytes);

/// Buffers that hold a chunk or its frame. The last one given back is the next one taken, so only
/// as much memory is touched as the busiest moment needs.
class BufferPool {
 public:
  BufferPool() { free_.reserve(most_buffers); }

  /// Cuts the memory into buffers for chunks of this size. Returns their number.
  std::size_t reset(std::size_t chunk_bytes, bool spare_staging) {
    const std::size_t usable = spare_staging ? beside_staging().size() : total_bytes;
    const std::size_t stride = divide_up(chunk_bytes + frame_slack_bytes, line) * line;
    const std::size_t count = std::min(usable / stride, most_buffers);
    if (stride != stride_ || free_.size() != count) {
      stride_ = stride;
      free_.clear();
      for (std::size_t i = count; i-- > 0;) free_.push_back(all().subspan(i * stride, stride));
    }
    return count;
  }

  [[nodiscard]] Bytes staging() const { return all().last(staging_bytes + attachment_bytes); }
  [[nodiscard]] Bytes beside_staging() const { return all().first(total_bytes - staging().size()); }

  Bytes take() {
    const Bytes buffer = free_.back();
    free_.pop_back();
    return buffer;
  }

  void give_back(Bytes buffer) { free_.push_back(buffer); }

 private:
  [[nodiscard]] Bytes all() const {
    return {memory_.get() + -reinterpret_cast<std::uintptr_t>(memory_.get()) % line, total_bytes};
  }

  static constexpr std::size_t line = 64;
  static constexpr std::size_t most_buffers = 4 * ChunkOrder::largest_window;
  // The steps of one flow must fit together: a sum over 2^32 ranks has at most 34 arrivals.
  static constexpr std::size_t total_bytes = 48 * (largest_engine_chunk + frame_slack_bytes);

  std::unique_ptr<std::byte[]> memory_ =
      std::make_unique_for_overwrite<std::byte[]>(total_bytes + line);
  std::vector<Bytes> free_;
  std::size_t stride_ = 0;
};

struct Scratch {
  BufferPool buffers;
  std::vector<Task> tasks = std::vector<Task>(ChunkOrder::largest_window);
  WorkerPool workers;
};

}  // namespace venturi
