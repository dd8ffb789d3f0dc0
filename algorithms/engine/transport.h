// What the engine needs from the outside world: messages, and the user's buffers.
#pragma once

#include <cstdint>
#include <span>

#include "compress/codec.h"

namespace venturi {

/// Names a posted message to whoever posted it.
using Ticket = std::uint32_t;

struct Completion {
  Ticket ticket = 0;
  /// Of a receive, the bytes that arrived.
  std::size_t bytes = 0;
};

/// Nonblocking messages. The n-th send from one rank to another matches the n-th receive there, in
/// the order in which `number_send` and `number_receive` were called. Failures are thrown.
class Transport {
 public:
  /// Between two ranks, the numbers in use at one time may lie this far apart.
  static constexpr int number_span = 1'008;

  virtual ~Transport() = default;

  virtual int number_send(int peer) = 0;
  virtual int number_receive(int peer) = 0;
  virtual void send(int peer, int number, ConstBytes message, Ticket ticket) = 0;
  virtual void receive(int peer, int number, Bytes room, Ticket ticket) = 0;

  /// Valid until the next poll. With `wait`, at least one message has completed.
  virtual std::span<const Completion> poll(bool wait) = 0;
};

/// The data that a rank sends or receives in a call, as one stream of bytes.
class Stream {
 public:
  virtual ~Stream() = default;

  /// Where these bytes are, if host code may use them there and they follow each other; else null.
  [[nodiscard]] virtual std::byte* direct(std::uint64_t offset, std::size_t bytes) const = 0;
  virtual void read(std::uint64_t offset, Bytes into) const = 0;
  virtual void write(std::uint64_t offset, ConstBytes from) const = 0;
};

}  // namespace venturi
