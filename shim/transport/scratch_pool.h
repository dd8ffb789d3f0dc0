// The process's scratch memory: one Scratch, and a further one for each call that overlaps another.
#pragma once

#include <memory>

#include "algorithms/engine/scratch.h"

namespace venturi {

/// Held for a communicator, from a point at which its ranks can still agree to do without. The pool
/// keeps no more scratch than there are reservations.
class ScratchReservation {
 public:
  /// Null if memory has run out.
  static std::shared_ptr<ScratchReservation> make() noexcept;

  ScratchReservation();
  ~ScratchReservation();
  ScratchReservation(const ScratchReservation&) = delete;
  ScratchReservation& operator=(const ScratchReservation&) = delete;
};

/// Scratch for one call.
class ScratchLease {
 public:
  ScratchLease();
  ~ScratchLease();
  ScratchLease(ScratchLease&&) = default;
  ScratchLease& operator=(ScratchLease&&) = delete;

  Scratch& operator*() const { return *scratch_; }
  Scratch* operator->() const { return scratch_.get(); }

 private:
  std::unique_ptr<Scratch> scratch_;
  int exceptions_at_start_;
};

}  // namespace venturi
