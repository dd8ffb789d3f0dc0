// Messages on a private communicator.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <vector>

#include "algorithms/engine/transport.h"

namespace venturi {

class MpiTransport final : public Transport {
 public:
  MpiTransport(MPI_Comm comm, int rank, int ranks);

  int number_send(int peer) override { return advance(sends_numbered_[peer]); }
  int number_receive(int peer) override { return advance(receives_numbered_[peer]); }
  void send(int peer, int number, ConstBytes message, Ticket ticket) override;
  void receive(int peer, int number, Bytes room, Ticket ticket) override;
  std::span<const Completion> poll(bool wait) override;

  /// After a failure: keeps MPI from writing to the user's buffers later, as far as it can be kept.
  void abandon() noexcept;

  /// A copy made by MPI, which can reach device memory.
  void copy(ConstBytes from, Bytes to) const;

  /// Blocking, and apart from the numbered messages.
  void send_note(int peer, std::span<const std::int64_t> note) const;
  void receive_note(int peer, std::span<std::int64_t> note) const;

  /// Sends `note` to all of `readers` while it receives `reply` from `writer`.
  void swap_notes(std::span<const int> readers, std::span<const std::int64_t> note, int writer,
                  std::span<std::int64_t> reply) const;

 private:
  // Every MPI has the tags up to 32767.
  static constexpr int note_tag = number_span;
  static constexpr int copy_tag = number_span + 1;

  static int advance(std::uint16_t& number) {
    number = static_cast<std::uint16_t>((number + 1) % number_span);
    return number;
  }

  struct Posted {
    Ticket ticket;
    bool is_receive;
  };

  MPI_Comm comm_;
  int rank_;
  std::vector<std::uint16_t> sends_numbered_;
  std::vector<std::uint16_t> receives_numbered_;
  std::vector<MPI_Request> requests_;
  std::vector<Posted> posted_;
  std::vector<int> indices_;
  std::vector<MPI_Status> statuses_;
  std::vector<Completion> completions_;
};

}  // namespace venturi
