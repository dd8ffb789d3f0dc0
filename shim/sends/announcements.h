// What a sender tells its receiver on the private communicator, ahead of every message that has
// the length of a frame: the size of its values. So a probe can answer without receiving anything.
//
// An announcement also tells how much its sender has received in return. MPI sends a short frame
// at once where it would hold the message back, so this is what limits a sender's lead.
#pragma once

#include <cstdint>
#include <optional>

namespace venturi::p2p {

struct WireEnvelope {
  /// The rank of the other end in MPI_COMM_WORLD.
  int peer = 0;
  int tag = 0;
  /// As it travels.
  std::uint64_t length = 0;
};

/// Before the message is sent.
void announce(const WireEnvelope& message, std::uint64_t size);

/// Nothing unless all the unreceived messages that have this envelope are of one size.
std::optional<std::uint64_t> announced_size(const WireEnvelope& message);

/// After the message was received.
void retire_announcement(const WireEnvelope& message, std::uint64_t size);

/// Whether so many frames may be lying unreceived at `peer` that this message should hold its
/// sender back as it would natively. If so, it is taken that it will.
bool lead_is_used_up(int peer, std::uint64_t size);

/// For MPI_Finalize, where MPI complains of messages that nobody has received.
void discard_announcements();

}  // namespace venturi::p2p
