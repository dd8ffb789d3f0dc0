// What sends and receives keep for one of the user's communicators. Requests may outlive that, so
// they share the state.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "shim/comm/membership.h"
#include "shim/sends/announcements.h"
#include "shim/sends/held_message.h"

namespace venturi::p2p {

/// Spares the encoder the messages that will probably not shrink either.
class BackOff {
 public:
  bool skips() { return to_skip_ > 0 && to_skip_-- > 0; }
  void note(bool shrank) {
    gap_ = shrank ? 0 : std::min(2 * gap_ + 1, longest_gap);
    // One failure alone says little.
    to_skip_ = gap_ / 2;
  }

 private:
  static constexpr int longest_gap = 127;
  std::atomic<int> gap_ = 0;
  std::atomic<int> to_skip_ = 0;
};

class CommState {
 public:
  /// Null where no frame can travel: on MPI_COMM_NULL, within a single rank, and between threads.
  static std::shared_ptr<CommState> of(MPI_Comm comm);

  /// Null unless a frame may come from `source`, which may be a wildcard.
  static std::shared_ptr<CommState> if_framed(MPI_Comm comm, int source);

  explicit CommState(MPI_Comm comm);
  ~CommState();
  CommState(const CommState&) = delete;
  CommState& operator=(const CommState&) = delete;

  [[nodiscard]] const Membership& user() const { return user_; }
  [[nodiscard]] bool freed() const { return freed_; }

  /// The peer's rank in MPI_COMM_WORLD, or nothing if the communicator reaches into another job.
  std::optional<int> job_rank_of(int peer);
  /// The same, but only if frames may travel between it and this rank. Both of them agree on that.
  std::optional<int> job_rank_if_framed(int peer);
  /// Nothing unless the sender of the message with this status has announced it.
  std::optional<WireEnvelope> envelope_if_announced(const MPI_Status& status);

  /// One for each octave of sizes.
  BackOff& back_off(std::uint64_t bytes) { return back_offs_.at(std::bit_width(bytes)); }

  /// Only under the `Lock`. For each source these are older than all that MPI still holds.
  std::list<HeldMessage>& held() { return held_; }

  [[nodiscard]] bool errors_are_fatal() const;
  /// Calls the user's error handler, and gives `error` back.
  int raise(int error) const;

 private:
  struct Owner;

  Membership user_;
  std::atomic<bool> freed_ = false;
  /// As it was when the communicator was freed.
  bool errors_were_fatal_ = true;
  std::mutex mutex_;
  bool foreign_;
  /// Kept, since a receive may end after the communicator. Null for MPI_COMM_WORLD.
  MPI_Group peers_ = MPI_GROUP_NULL;
  std::unordered_map<int, int> job_ranks_;
  std::array<BackOff, 65> back_offs_;
  std::list<HeldMessage> held_;
};

}  // namespace venturi::p2p
