// One chunk of one step, and the computing on it. This sends nothing, so any thread may do it.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <optional>
#include <vector>

#include "algorithms/engine/chunk_order.h"
#include "algorithms/engine/shared_slots.h"
#include "algorithms/engine/step_stream.h"
#include "algorithms/engine/transport.h"
#include "algorithms/reduction.h"

namespace venturi {

/// This rank's side of a call.
struct Work {
  const Stream* input = nullptr;
  const Stream* output = nullptr;
  /// Output may overwrite data that has not been sent yet, as in Alltoall in place.
  bool overlapping = false;
  /// How this rank encodes; the bound is the user's whole bound.
  Encoding encoding;
  const Reduction* reduction = nullptr;
  int threads = 1;
  /// `run_plan` provides it.
  const Stream* staging = nullptr;

  /// For a step that has an input, or an output.
  [[nodiscard]] StepStream input_of(const Step& step) const {
    const Stream* users = step.rereads_output ? output : input;
    return {*(step.input_pieces.staged ? staging : users), step.input.value_or(0),
            step.input_pieces.ranges};
  }
  [[nodiscard]] StepStream output_of(const Step& step) const {
    return {*(step.output_pieces.staged ? staging : output), step.output.value_or(0),
            step.output_pieces.ranges};
  }

  /// A partial result does not tell how large its terms were: they may cancel, or be fill values.
  /// So it travels with their `range_scale`, in its frame or, within a node, in a second message.
  [[nodiscard]] bool passes_scales() const {
    return reduction != nullptr && encoding.bound.range > 0;
  }
};

struct Arrival {
  /// Where the receive was posted.
  Bytes room;
  /// Plain values if it has the chunk's size, else a frame.
  ConstBytes message;
  std::optional<SharedSlots::Slot> slot;
  /// What came with a near partial result.
  double scale = 0;
};

struct Task {
  enum class Stage : std::uint8_t { receiving, computing, computed, sending };

  Chunk chunk;
  std::uint64_t serial = 0;
  std::atomic<Stage> stage = Stage::receiving;
  std::size_t messages_pending = 0;

  /// Near ones first.
  std::vector<Arrival> arrivals;
  /// Of the messages to send, near ones first.
  std::vector<int> numbers;
  /// The scratch buffers that this task holds.
  std::vector<Bytes> held;

  /// The user's memory, where it can be used as it is.
  const std::byte* input = nullptr;
  std::byte* output = nullptr;
  /// Room for the values and for their frame.
  Bytes place;
  Bytes frame_room;
  /// For the near targets.
  std::optional<SharedSlots::Slot> slot;
  Bytes shared;

  /// What the near and the far targets get.
  ConstBytes values;
  ConstBytes message;
  /// The largest `range_scale` among the contributions to `values`.
  double scale = 0;
  std::chrono::nanoseconds codec_time{};
  std::exception_ptr failure;
};

/// One thread's private memory.
struct Tools {
  Workspace workspace;
  std::unique_ptr<std::byte[]> operand =
      std::make_unique_for_overwrite<std::byte[]>(max_chunk_bytes);
};

/// Whether this step may put a frame in its `frame_room`.
bool encodes(const Step& step, const Work& work);

/// Whether the first arrival's room can be the task's `place`, which spares the cache a buffer.
bool adds_into_arrival(const Task& task, const Work& work);

/// Turns the task's input and arrivals into `values` and `message`, and stores its output.
void compute(Task& task, const Work& work, Tools& tools);

}  // namespace venturi
