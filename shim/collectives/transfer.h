// One call on our own schedules: from its buffers to a plan, and through the engine.
#pragma once

#include <optional>

#include "algorithms/engine/engine.h"
#include "config/decide.h"
#include "shim/collectives/pairwise.h"
#include "shim/comm/channel.h"

namespace venturi {

/// What a call needs beyond its arguments, once the ranks have agreed to take it.
struct TransferSpec {
  Call call;
  Action action;
  std::optional<Reduction> reduction;
  /// For the `direct` schedule.
  Edges edges;
  /// For Allgatherv between groups.
  std::vector<std::int64_t> own_blocks;
};

struct Outcome {
  Algorithm algorithm = Algorithm::native;
  Codec codec = Codec::raw;
  Bound bound;
  Tally tally;
};

class Transfer {
 public:
  Transfer(const Invocation& call, Channel& channel);

  [[nodiscard]] const UserBuffer& input() const { return input_; }
  /// At a Bcast's root, its input.
  [[nodiscard]] const UserBuffer& output() const { return output_; }

  Outcome run(const TransferSpec& spec);

 private:
  [[nodiscard]] Shape describe(const TransferSpec& spec) const;
  [[nodiscard]] bool overlaps() const;

  const Invocation& call_;
  Channel& channel_;
  std::optional<Group> participants_;
  UserBuffer input_;
  UserBuffer output_;
};

}  // namespace venturi
