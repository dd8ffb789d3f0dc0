// A range of tags on the job's private communicator, on which one transport receives.
//
// Each rank picks its own and tells its peers, so threads that set up different communicators at
// once need not agree on anything.
#pragma once

#include <mpi.h>

#include <optional>
#include <utility>

#include "algorithms/collectives.h"
#include "algorithms/engine/transport.h"

namespace venturi {

class TagSpace {
 public:
  // Counted from `first`.
  static constexpr int note_tag = 0;
  /// From a rank to itself.
  static constexpr int self_tag = 1;
  /// One for each collective, since an offer may arrive during an earlier call of another.
  static constexpr int first_offer_tag = 2;
  /// The engine's numbered messages.
  static constexpr int first_number = first_offer_tag + int(collectives.size());

  /// A queue of nonblocking calls needs only notes, and a program may have thousands of those.
  enum class Width : std::uint16_t {
    notes = first_offer_tag,
    channel = first_number + Transport::number_span
  };

  // These three are the same on all ranks, and kept for MPI_COMM_WORLD.
  static TagSpace of_world() { return TagSpace(0); }
  static TagSpace of_nonblocking_calls() { return TagSpace(int(Width::channel)); }
  static TagSpace of_world_queue() { return TagSpace(2 * int(Width::channel)); }
  /// For `FailureNotices`. It is the last of the tags that are set aside.
  static constexpr int notice_tag = 2 * int(Width::channel) + int(Width::notes);

  /// Nothing if MPI has no tags left.
  static std::optional<TagSpace> take(Width width);

  TagSpace(TagSpace&& other) noexcept
      : first_(other.first_), owned_(std::exchange(other.owned_, std::nullopt)) {}
  ~TagSpace();

  [[nodiscard]] int first() const { return first_; }

  /// After a failure messages may still arrive, so no later transport may have these tags.
  void retire() { owned_ = std::nullopt; }

 private:
  explicit TagSpace(int first, std::optional<Width> owned = std::nullopt)
      : first_(first), owned_(owned) {}

  int first_;
  std::optional<Width> owned_;
};

}  // namespace venturi
