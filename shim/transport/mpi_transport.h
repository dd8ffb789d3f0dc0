// One channel's or one queue's messages on the job's private communicator.
#pragma once

#include <mpi.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "algorithms/engine/transport.h"
#include "shim/transport/peer_table.h"
#include "shim/transport/stall.h"
#include "shim/transport/tag_space.h"

namespace venturi {

/// A short message about one edge, to or from `peer`.
struct Note {
  int peer = 0;
  std::array<std::int64_t, 2> words{};
};

class MpiTransport final : public Transport {
 public:
  /// `endpoints` has each rank of the channel; that of `rank` is in `tags`.
  MpiTransport(MPI_Comm comm, std::span<const Endpoint> endpoints, int rank, TagSpace tags);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int ranks() const { return call_.ranks; }
  [[nodiscard]] int self_tag() const { return tags_.first() + TagSpace::self_tag; }

  int number_send(int peer) override { return advance(peers_.numbers(peer).last_send); }
  int number_receive(int peer) override { return advance(peers_.numbers(peer).last_receive); }
  void send(int peer, int number, ConstBytes message, Ticket ticket) override;
  void receive(int peer, int number, Bytes room, Ticket ticket) override;
  std::span<const Completion> poll(bool wait) override;

  /// From now on it waits by calling `pause` between tests, with the time at which the wait began.
  using Pause = std::function<void(std::chrono::steady_clock::time_point since)>;
  void pause_with(Pause pause) { pause_ = std::move(pause); }
  /// From now on it calls this in place of MPI_Testsome.
  void test_with(decltype(&PMPI_Testsome) test_some) { test_some_ = test_some; }
  /// Before the first message, for a channel that was made before its ranks had told of their tags.
  void set_endpoints(std::span<const Endpoint> endpoints) { peers_ = PeerTable(endpoints); }

  /// Names the call that the next messages belong to.
  void serve(Collective collective, Form form) {
    call_.collective = collective;
    call_.form = form;
  }
  /// A long wait asks now and then whether the user's communicator is `revoked`, and then fails.
  void fail_when(std::function<bool()> revoked) { revoked_ = std::move(revoked); }

  /// After a failure: keeps MPI from writing to the user's buffers later, as far as it can be kept.
  void abandon() noexcept;

  /// A copy made by MPI, which can reach device memory.
  void copy(ConstBytes from, Bytes to) const;

  // Notes are short messages that travel apart from the numbered ones, and never beside them.
  void send_note(int peer, ConstBytes note);
  void receive_note(int peer, Bytes room);
  /// Never waits.
  [[nodiscard]] bool notes_are_done();
  void await_notes();
  /// Nothing if no message is pending.
  [[nodiscard]] std::optional<int> awaited_job_rank() const;

  /// Blocking: sends `note` to each of `readers`, and fills
  /// `replies` with one of equal length from each of `writers`.
  void exchange_notes(std::span<const int> readers, std::span<const std::int64_t> note,
                      std::span<const int> writers, std::span<std::int64_t> replies);

  /// Likewise for notes that differ. It also waits until the peers' listeners have the `offers`.
  void exchange_edge_notes(std::span<const Note> sent, std::span<Note> received,
                           std::span<const Note> offers = {});
  /// For OfferListeners.
  [[nodiscard]] MPI_Request listen_for(Note& offer) const;

 private:
  static int advance(std::uint16_t& number) {
    number = static_cast<std::uint16_t>((number + 1) % number_span);
    return number;
  }

  struct Posted {
    Ticket ticket;
    bool is_receive;
    bool is_note;
    int job_rank;
  };

  void post_send(int peer, int tag, ConstBytes message, Ticket ticket, bool synchronous);
  void post_receive(int peer, int tag, Bytes room, Ticket ticket);
  [[nodiscard]] const Posted& most_awaited() const;
  /// Adds to `completions_` from `count` requests.
  void complete_some(std::size_t first, std::size_t count);
  void test();
  [[nodiscard]] int offer_tag() const { return TagSpace::first_offer_tag + int(call_.collective); }
  void describe_stall() const;
  [[noreturn]] void fail_as_revoked();

  MPI_Comm comm_;
  int rank_;
  int job_rank_;
  TagSpace tags_;
  Pause pause_;
  std::function<bool()> revoked_;
  Call call_;
  decltype(&PMPI_Testsome) test_some_ = PMPI_Testsome;
  PeerTable peers_;
  std::vector<MPI_Request> requests_;
  std::vector<Posted> posted_;
  /// The request at which the next poll starts.
  std::size_t cursor_ = 0;
  std::vector<int> indices_;
  std::vector<MPI_Status> statuses_;
  std::vector<Completion> completions_;
};

}  // namespace venturi
