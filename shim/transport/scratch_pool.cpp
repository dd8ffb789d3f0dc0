#include "shim/transport/scratch_pool.h"

#include <algorithm>
#include <exception>
#include <mutex>
#include <vector>

namespace venturi {
namespace {

struct Pool {
  void grow() {
    // Now, so that giving one back cannot fail.
    idle.reserve(scratches + 1);
    idle.push_back(std::make_unique<Scratch>());
    ++scratches;
  }

  std::mutex mutex;
  std::size_t reservations = 0;
  std::size_t scratches = 0;
  /// The one used last is at the back.
  std::vector<std::unique_ptr<Scratch>> idle;
};

// Never destroyed: collectives may run while the process exits.
Pool& pool() {
  static Pool& instance = *new Pool;
  return instance;
}

}  // namespace

std::shared_ptr<ScratchReservation> ScratchReservation::make() noexcept {
  try {
    return std::make_shared<ScratchReservation>();
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

ScratchReservation::ScratchReservation() {
  const std::lock_guard lock(pool().mutex);
  if (pool().scratches == 0) pool().grow();
  ++pool().reservations;
}

ScratchReservation::~ScratchReservation() {
  Pool& shared = pool();
  const std::lock_guard lock(shared.mutex);
  // One stays, so that short-lived communicators do not each fault its pages in.
  const std::size_t wanted = std::max<std::size_t>(--shared.reservations, 1);
  for (; shared.scratches > wanted && !shared.idle.empty(); --shared.scratches) {
    shared.idle.erase(shared.idle.begin());
  }
}

ScratchLease::ScratchLease() : exceptions_at_start_(std::uncaught_exceptions()) {
  Pool& shared = pool();
  const std::lock_guard lock(shared.mutex);
  if (shared.idle.empty()) shared.grow();
  scratch_ = std::move(shared.idle.back());
  shared.idle.pop_back();
}

ScratchLease::~ScratchLease() {
  if (!scratch_) return;
  const std::lock_guard lock(pool().mutex);
  if (std::uncaught_exceptions() == exceptions_at_start_) {
    pool().idle.push_back(std::move(scratch_));
  } else {
    // MPI may still hold messages that point into it.
    [[maybe_unused]] const Scratch* abandoned = scratch_.release();
    --pool().scratches;
  }
}

}  // namespace venturi
