// What the process can spare: private communicators, and scratch memory.
#pragma once

#include <memory>

#include "algorithms/engine/scratch.h"

namespace venturi {

/// False only in a program that has MPI_COMM_WORLD and calls MPI from one thread at a time.
bool calls_may_overlap();

/// A call whose size some rank does not know must set up its communicator even if it is small.
enum class Need : std::uint8_t { possible, certain };

/// The right to one private communicator, with the promise that a call on it will find scratch.
class Reservation {
 public:
  /// MPICH has about 2046 communicators in all, and programs are known to use 2000.
  static constexpr int most = 32;

  /// Half of them are kept for certain needs.
  explicit Reservation(Need need) noexcept;
  ~Reservation();
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;

  explicit operator bool() const { return granted_; }

 private:
  bool granted_ = false;
};

/// Scratch for one call. Calls in turn reuse the same; calls on different threads get their own.
class ScratchLease {
 public:
  ScratchLease();
  ~ScratchLease();
  ScratchLease(const ScratchLease&) = delete;
  ScratchLease& operator=(const ScratchLease&) = delete;

  Scratch& operator*() const { return *scratch_; }
  Scratch* operator->() const { return scratch_.get(); }

 private:
  std::unique_ptr<Scratch> scratch_;
  int exceptions_at_start_;
};

}  // namespace venturi
