// What all point-to-point calls of a process share. It outlives MPI_Finalize, whose callbacks may
// still receive a frame.
#pragma once

#include <mpi.h>

#include <atomic>
#include <vector>

#include "shim/sends/message_frame.h"

namespace venturi::p2p {

struct ProcessState {
  /// Tags on `comm`. The others are for copies from and to a GPU.
  static constexpr int announcement_tag = 0;
  static constexpr int handle_tag = 1;
  static constexpr int first_copy_tag = 2;

  /// Whether the job has agreed that frames may travel. It holds until MPI_Finalize returns.
  bool frames_allowed = false;
  /// Whether they may also between the ranks of one node.
  bool frames_within_nodes = false;
  /// Since this process has made communicators whose receives we may not see.
  std::atomic<bool> sends_no_frames = false;
  Mark mark{};
  /// The program may call MPI from several threads at once.
  bool threaded = false;
  /// A private copy of MPI_COMM_WORLD, on which errors return, and this process's rank there.
  MPI_Comm comm{};
  int rank = 0;
  /// Of each rank, once frames are allowed: whether it is on this node.
  const std::vector<bool>* on_this_node = nullptr;

  std::atomic<bool> recording = false;
  /// Observe mode, which also times the calls that we never take.
  bool observes = false;
  /// No smaller message is encoded.
  std::atomic<std::uint64_t> smallest_encoded = UINT64_MAX;
};

inline constinit ProcessState process;

}  // namespace venturi::p2p
