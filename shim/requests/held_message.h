// A message that a probe has taken out of MPI's queue, and that no receive has matched yet.
#pragma once

#include "shim/errors.h"
#include "shim/requests/message.h"

namespace venturi::p2p {

struct HeldMessage {
  /// Starts to receive it into `bytes`, unless that has begun.
  void fetch() {
    if (bytes) return;
    bytes = PooledBuffer(bytes_in(status));
    check_raised(with_int_count(Message().with_bytes(bytes.bytes()), [&](auto... buffer) {
      return PMPI_Imrecv(buffer..., &handle, &request);
    }));
  }

  MPI_Message handle = MPI_MESSAGE_NULL;
  /// As it travels, so of a frame if it is one.
  MPI_Status status{};
  PooledBuffer bytes;
  /// Nothing here completes it: it becomes the request of the receive that matches.
  MPI_Request request = MPI_REQUEST_NULL;
};

}  // namespace venturi::p2p
