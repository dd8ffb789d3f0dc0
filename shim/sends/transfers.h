// Sends and receives that may involve a frame. Each gives what the MPI call of its name would, or
// throws an MpiError.
#pragma once

#include "shim/sends/matching.h"
#include "shim/sends/send.h"

namespace venturi::p2p {

/// Whether a receive could be given a frame, or a held message.
inline bool receive_needs_attention(const Message& message) {
  return process.frames_allowed && (!Matching::is_idle() || message.size() >= shortest_frame);
}

int send(const Message& message);
int isend(const Message& message, MPI_Request* request);

int receive(const Message& message, MPI_Status* status);
int ireceive(const Message& message, MPI_Request* request);
/// MPI_Imrecv. Nothing if the handle is for native MPI to receive.
std::optional<int> ireceive_matched(const Message& message, MPI_Message* handle,
                                    MPI_Request* request);

/// In the `_replace` forms, the message that is received takes the place of the one that is sent.
enum class Buffers : std::uint8_t { apart, same };
int send_receive(const Message& out, const Message& in, Buffers buffers, MPI_Status* status);
int isend_receive(const Message& out, const Message& in, Buffers buffers, MPI_Request* request);

// These follow the native `_init` call, which has made `request`.
void watch_persistent_send(const Message& message, Send::Kind kind, MPI_Request request);
void watch_persistent_receive(const Message& message, MPI_Request request);

}  // namespace venturi::p2p
