// MPI's own requests behind our sends and receives. Any call that may tell the program that a
// message has arrived polls them all, so a receive needs no Wait for its data to be in place.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "shim/requests/generalized_request.h"

namespace venturi {

/// Owns the memory of one native send or receive.
class PendingMessage {
 public:
  virtual ~PendingMessage() = default;

  /// MPI has completed it, with this status and perhaps an error that it has raised. `native` is
  /// what MPI has left of the handle.
  virtual void finish(GeneralizedRequest::Outcome& outcome, MPI_Request native) noexcept = 0;

  /// The program's request, if it has one, and which part of it this is.
  std::shared_ptr<GeneralizedRequest> request;
  GeneralizedRequest::Part part = GeneralizedRequest::Part::send;
  /// Only compared, so it may have been freed.
  MPI_Comm comm = MPI_COMM_NULL;
  /// In a test of several requests, MPI would give its error to another communicator's handler.
  bool needs_own_test = false;
};

class PendingMessages {
 public:
  [[nodiscard]] static bool empty() { return size_.load(std::memory_order_acquire) == 0; }

  static void add(MPI_Request native, std::unique_ptr<PendingMessage> message);

  /// Finishes all that has arrived, in the order in which they were added.
  static void poll() noexcept {
    if (!empty()) poll_until_quiet();
  }
  /// For a loop that waits: finishes what MPI has completed. Among many messages it also lets MPI
  /// go on for as long as that took, so that the time of a wait grows only with their number.
  static void advance() noexcept;
  /// For a call that proves nothing and must only make progress. A poll takes time for each
  /// pending message, so among many it lets some calls pass.
  static void poll_now_and_then() noexcept;

  /// The program's requests that wait for one of these, sorted.
  [[nodiscard]] static std::vector<MPI_Request> open_requests();

  /// Polls until none is left on `comm`.
  static void complete_on(MPI_Comm comm);

  /// After MPI_Finalize. Their memory stays, as a session may keep MPI at work.
  static void abandon() { size_ = 0; }

 private:
  /// False if nothing was complete.
  static bool poll_once() noexcept;
  static void poll_until_quiet() noexcept;
  static void let_mpi_go_on() noexcept;

  static inline std::atomic<std::size_t> size_;
};

}  // namespace venturi
