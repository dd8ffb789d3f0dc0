// One call on our own schedules: from MPI's arguments to a plan, and through the engine.
#pragma once

#include <optional>
#include <vector>

#include "algorithms/engine/engine.h"
#include "config/decide.h"
#include "shim/call/facts.h"
#include "shim/datatype/user_buffer.h"

namespace venturi {

/// A side's blocks in the order of `ranks`, which count from `first_rank`; without it, by rank.
UserBuffer buffer_of(const SideFacts& facts, int peers, const MpiTransport* transport,
                     std::span<const int> ranks = {}, int first_rank = 0);

/// On the private communicator.
int root_rank(const Arguments& arguments, const Facts& facts, const Channel& channel);

/// The root and the other group: all who take part in a Bcast or Reduce between groups.
Group rooted_team(const Arguments& arguments, const Facts& facts, const Channel& channel);

struct Outcome {
  Algorithm algorithm = Algorithm::native;
  Codec codec = Codec::raw;
  Bound bound;
  Tally tally;
};

class Operation {
 public:
  /// `own_blocks` has the bytes of each rank of this group, for Allgatherv between groups.
  Operation(const Arguments& arguments, const Facts& facts, const Membership& user,
            Channel& channel, std::span<const std::int64_t> own_blocks = {});

  /// Whether MPI accepts the buffers and types. It raises nothing.
  static bool acceptable(const Facts& facts, const Channel& channel);

  [[nodiscard]] const UserBuffer& input() const { return input_; }
  /// At a Bcast's root, its input.
  [[nodiscard]] const UserBuffer& output() const { return output_; }
  [[nodiscard]] bool on_device() const { return input_.on_device() || output_.on_device(); }

  Outcome run(const Call& call, const Action& action, const std::optional<Reduction>& reduction);

 private:
  void describe(Shape& shape) const;
  void find_contributors(Shape& shape, const Reduction& reduction) const;

  const Arguments& arguments_;
  const Facts& facts_;
  const Membership& user_;
  Channel& channel_;
  std::span<const std::int64_t> own_blocks_;
  std::optional<Group> team_;
  UserBuffer input_;
  UserBuffer output_;
};

}  // namespace venturi
