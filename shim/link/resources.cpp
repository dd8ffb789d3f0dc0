#include "shim/link/resources.h"

#include <mpi.h>

#include <exception>
#include <mutex>
#include <vector>

namespace venturi {
namespace {

struct Pool {
  std::mutex mutex;
  int reservations = 0;
  int scratches = 0;
  /// The one used last is at the back.
  std::vector<std::unique_ptr<Scratch>> idle;
};

// Never destroyed: collectives may run while the process exits.
Pool& pool() {
  static Pool& instance = *new Pool;
  return instance;
}

}  // namespace

bool calls_may_overlap() {
  int initialised = 0;
  int level = MPI_THREAD_MULTIPLE;
  PMPI_Initialized(&initialised);
  if (initialised != 0) PMPI_Query_thread(&level);
  return level == MPI_THREAD_MULTIPLE;
}

Reservation::Reservation(Need need) noexcept {
  const bool one_each = calls_may_overlap();
  try {
    Pool& shared = pool();
    const std::lock_guard lock(shared.mutex);
    if (shared.reservations >= (need == Need::certain ? most : most / 2)) return;
    // Allocated now, when ranks can still agree to do without. Pages that no call touches cost
    // nothing.
    if (shared.scratches <= (one_each ? shared.reservations : 0)) {
      shared.idle.reserve(shared.scratches + 1);
      shared.idle.insert(shared.idle.begin(), std::make_unique<Scratch>());
      ++shared.scratches;
    }
    ++shared.reservations;
    granted_ = true;
  } catch (const std::bad_alloc&) {
    granted_ = false;
  }
}

Reservation::~Reservation() {
  if (!granted_) return;
  const std::lock_guard lock(pool().mutex);
  --pool().reservations;
}

ScratchLease::ScratchLease() : exceptions_at_start_(std::uncaught_exceptions()) {
  Pool& shared = pool();
  const std::lock_guard lock(shared.mutex);
  if (shared.idle.empty()) {
    shared.idle.reserve(shared.scratches + 1);
    scratch_ = std::make_unique<Scratch>();
    ++shared.scratches;
  } else {
    scratch_ = std::move(shared.idle.back());
    shared.idle.pop_back();
  }
}

ScratchLease::~ScratchLease() {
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
