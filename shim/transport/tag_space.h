// A range of tags on the job's private communicator, on which one channel receives.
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
  /// The engine's numbers come first.
  static constexpr int note_tag = Transport::number_span;
  /// One for each collective, since an offer may arrive during an earlier call of another.
  static constexpr int first_offer_tag = note_tag + 1;
  static constexpr int copy_tag = first_offer_tag + int(collectives.size());
  static constexpr int tags = copy_tag + 1;

  /// The same on all ranks, and kept for MPI_COMM_WORLD.
  static TagSpace of_world() { return TagSpace(0); }
  /// Likewise, for its nonblocking calls.
  static TagSpace of_nonblocking_calls() { return TagSpace(tags); }
  /// Nothing if MPI has no tags left.
  static std::optional<TagSpace> take();

  TagSpace(TagSpace&& other) noexcept
      : first_(other.first_), owned_(std::exchange(other.owned_, false)) {}
  ~TagSpace();

  [[nodiscard]] int first() const { return first_; }

  /// After a failure messages may still arrive, so no later channel may have these tags.
  void retire() { owned_ = false; }

 private:
  explicit TagSpace(int first) : first_(first), owned_(first > tags) {}

  int first_;
  bool owned_;
};

}  // namespace venturi
