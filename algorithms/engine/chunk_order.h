// The order in which a rank takes up the chunks of a phase, and how many it keeps in flight.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <queue>
#include <vector>

#include "algorithms/plan.h"

namespace venturi {

struct Chunk {
  std::shared_ptr<const Step> step;
  /// Within the step.
  ByteRange range;
};

/// Chunks are taken up in the order of their turns, and within a turn in that of their flows.
constexpr std::uint64_t turn_of(std::uint64_t index, std::uint64_t chunks, bool paced) {
  return paced ? index * (UINT64_MAX / chunks) : index;
}

class ChunkOrder {
 public:
  ChunkOrder(const Plan& plan, const Phase& steps) : plan_(&plan), steps_(&steps) {
    sweep_.end = steps.size();
    find_chunk();
  }

  [[nodiscard]] bool done() const { return chunk_.step == nullptr; }
  [[nodiscard]] const Chunk& peek() const { return chunk_; }

  void pop() {
    if (sweep_.index == 0) note_later_chunks();
    ++position_;
    find_chunk();
  }

  /// How many chunks to keep in flight, as far as scratch memory allows.
  [[nodiscard]] std::size_t window(int threads) const {
    // Open MPI interleaves all messages in flight, so each hop of a chain delays by a whole window.
    constexpr std::size_t bytes_in_flight = 512 << 10;
    const std::size_t wanted =
        std::max<std::size_t>(steps_->size() * plan_->chunks_in_flight,
                              std::min<std::size_t>(bytes_in_flight / plan_->chunk_bytes, 64));
    return std::clamp(wanted * threads, smallest_window, largest_window);
  }

  /// A rank has at most two steps in a flow, and they must fit together.
  static constexpr std::size_t smallest_window = 2;
  static constexpr std::size_t largest_window = 512;

 private:
  /// One chunk of each of some steps in a row, all of which have `chunks` chunks. The first sweep
  /// is over all steps, and finds the others.
  struct Sweep {
    std::uint64_t turn = 0;
    std::size_t first = 0;
    std::size_t end = 0;
    std::uint64_t index = 0;
    std::uint64_t chunks = 0;
    friend auto operator<=>(const Sweep&, const Sweep&) = default;
  };

  void note_later_chunks() {
    const std::uint64_t chunks = divide_up(chunk_.step->bytes, plan_->chunk_bytes);
    if (chunks != alike_.chunks) {
      queue_after(alike_);
      alike_ = {.first = position_, .chunks = chunks};
    }
    alike_.end = position_ + 1;
  }

  void queue_after(Sweep sweep) {
    if (++sweep.index >= sweep.chunks) return;
    sweep.turn = turn_of(sweep.index, sweep.chunks, plan_->paced);
    queue_.push(sweep);
  }

  void find_chunk() {
    for (chunk_.step = nullptr; chunk_.step == nullptr;) {
      if (position_ == sweep_.end) {
        queue_after(sweep_.index == 0 ? alike_ : sweep_);
        if (queue_.empty()) return;
        sweep_ = queue_.top();
        queue_.pop();
        position_ = sweep_.first;
      }
      chunk_.step = steps_->at(position_);
      if (chunk_.step == nullptr) ++position_;
    }
    const std::uint64_t offset = sweep_.index * plan_->chunk_bytes;
    chunk_.range = {offset, std::min(plan_->chunk_bytes, chunk_.step->bytes - offset)};
  }

  const Plan* plan_;
  const Phase* steps_;
  Sweep sweep_;
  std::size_t position_ = 0;
  Chunk chunk_;
  /// In the first sweep, the latest steps of equal length.
  Sweep alike_;
  std::priority_queue<Sweep, std::vector<Sweep>, std::greater<>> queue_;
};

}  // namespace venturi
