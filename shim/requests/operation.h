// What is kept for one of the user's requests. The handles are always the MPI's own, so calls
// that know nothing of frames, and Fortran's conversions, work on them unchanged.
#pragma once

#include "shim/requests/receive.h"
#include "shim/requests/send.h"

namespace venturi::p2p {

struct Operation {
  std::shared_ptr<CommState> comm;
  std::optional<Receive> receive;
  /// What a send has in flight.
  PooledBuffer outgoing;
  /// The user has no request for this send, so MPI_Finalize waits for it.
  bool detached = false;

  bool persistent = false;
  bool active = true;
  /// Of a persistent send.
  std::optional<Send> send;
  /// Of a persistent receive.
  int source = MPI_PROC_NULL;
  int tag = 0;
  /// Runs in place of a persistent request, for a frame to send or a message that was held.
  std::atomic<MPI_Request> substitute = MPI_REQUEST_NULL;
};

}  // namespace venturi::p2p
