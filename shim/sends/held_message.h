// A message that a probe has taken out of MPI's queue, and that no receive has matched yet.
#pragma once

#include "shim/sends/message.h"

namespace venturi::p2p {

struct HeldMessage {
  /// Starts to receive it, which uses `handle` up.
  void receive_into(const Message& room) {
    check_raised(with_int_count(
        room, [&](auto... buffer) { return PMPI_Imrecv(buffer..., &handle, &request); }));
  }

  MPI_Message handle = MPI_MESSAGE_NULL;
  /// As it travels, so of a frame if it is one.
  MPI_Status status{};
  /// Where it arrives, if the probe had to read it to learn its size.
  PooledBuffer fetched;
  /// Nothing here completes it: it becomes the request of the receive that matches.
  MPI_Request request = MPI_REQUEST_NULL;
};

}  // namespace venturi::p2p
