// Runs any plan: cuts its steps into chunks and keeps a window of them in flight.
//
// A message as long as its chunk holds plain values, and needs no copy at either end. A shorter one
// is a frame if it comes from afar, and the number of a shared slot if it comes from this node.
#pragma once

#include <chrono>
#include <cstdint>

#include "algorithms/engine/scratch.h"
#include "algorithms/engine/shared_slots.h"
#include "algorithms/engine/task.h"
#include "algorithms/engine/transport.h"
#include "algorithms/plan.h"

namespace venturi {

struct Tally {
  /// Sent to far ranks, before and after encoding.
  std::uint64_t raw_bytes = 0;
  std::uint64_t wire_bytes = 0;
  std::uint64_t received_bytes = 0;
  std::uint64_t shared_bytes = 0;
  /// Chunks for this node that found a slot in its shared segment, and that found none.
  std::uint64_t shared_chunks = 0;
  std::uint64_t missed_chunks = 0;
  std::chrono::nanoseconds codec_time{};
};

/// The plan's chunk size is a multiple of `cut_alignment`, up to `largest_engine_chunk`. After an
/// exception messages may still be pending in `scratch`. The result includes `so_far`.
Tally run_plan(const Plan& plan, Work work, Transport& transport, SharedSlots& slots,
               Scratch& scratch, const Tally& so_far = {});

}  // namespace venturi
