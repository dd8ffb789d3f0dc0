// What all point-to-point calls of a process share. It outlives MPI_Finalize, whose callbacks may
// still receive a frame.
#pragma once

#include <mpi.h>

#include <atomic>
#include <chrono>

#include "shim/requests/message_frame.h"

namespace venturi::p2p {

struct ProcessState {
  /// Whether the job has agreed that frames may travel. It never goes back on that.
  bool frames_allowed = false;
  Mark mark{};
  /// MPI_THREAD_MULTIPLE.
  bool threaded = false;
  /// A private copy of MPI_COMM_SELF, on which errors return.
  MPI_Comm self{};

  /// Of the network. Zero unless a rule for sends says `reproducible = false`.
  std::chrono::nanoseconds mebibyte_time{};

  std::atomic<bool> recording = false;
  /// No smaller message is encoded.
  std::atomic<std::uint64_t> smallest_encoded = UINT64_MAX;
};

inline constinit ProcessState process;

}  // namespace venturi::p2p
