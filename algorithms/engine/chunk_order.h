// The order in which a rank takes up the chunks of a phase, and how many it keeps in flight.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <queue>
#include <vector>

#include "algorithms/plan.h"

namespace venturi {

struct Chunk {
  const Step* step = nullptr;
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
    for (std::size_t step = 0; step < steps.size(); ++step) queue_.push({0, step, 0});
  }

  [[nodiscard]] bool done() const { return queue_.empty(); }

  [[nodiscard]] Chunk peek() const {
    const Step& step = (*steps_)[queue_.top().step];
    const std::uint64_t offset = queue_.top().index * plan_->chunk_bytes;
    return {&step, {offset, std::min(plan_->chunk_bytes, step.bytes - offset)}};
  }

  void pop() {
    Entry entry = queue_.top();
    queue_.pop();
    const std::uint64_t chunks = divide_up((*steps_)[entry.step].bytes, plan_->chunk_bytes);
    if (++entry.index == chunks) return;
    entry.turn = turn_of(entry.index, chunks, plan_->paced);
    queue_.push(entry);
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
  struct Entry {
    std::uint64_t turn;
    std::size_t step;
    std::uint64_t index;
    friend auto operator<=>(const Entry&, const Entry&) = default;
  };

  const Plan* plan_;
  const Phase* steps_;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue_;
};

}  // namespace venturi
