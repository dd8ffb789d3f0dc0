// The ranks that time one call together, as the learner needs them.
#pragma once

#include <vector>

#include "shim/collectives/rooted.h"
#include "config/routing/learner.h"

namespace venturi {

/// Natively a rank with a small block of a Gatherv or Scatterv hardly waits for the others, and
/// programs rely on that. So these calls never make all ranks meet to learn something.
constexpr bool must_not_synchronise(Collective c) { return is_routed_by_edge(c) && is_rooted(c); }

class CallTeam final : public Learner::Team {
 public:
  /// `bounded`: the compressed path has a bound, under which all floating data shrinks.
  CallTeam(const Invocation& call, const Job& job, Channel& channel, bool bounded = false)
      : call_(call), job_(job), channel_(channel), bounded_(bounded) {}

  void agree_on_maximum(std::span<std::int64_t> values) override {
    // There the root times the call alone.
    if (must_not_synchronise(call_.collective())) return;
    const std::optional<Group> team = participants(call_, channel_);
    channel_.agree_on_maximum(team ? &*team : nullptr, values);
  }

  bool data_compressible() override {
    if (must_not_synchronise(call_.collective()) &&
        traits(call_.collective()).root == Root::receives) {
      return true;
    }
    if (!call_.acceptable(job_)) return false;
    const UserBuffer input = call_.send.stream();
    if (bounded_ && is_floating(input.element())) return true;
    std::vector<std::byte> room;
    const ConstBytes sample = input.sample(room);
    const ScratchLease scratch;
    return !sample.empty() &&
           looks_compressible(input.element(), sample, scratch->workers.workspace());
  }

 private:
  const Invocation& call_;
  const Job& job_;
  Channel& channel_;
  bool bounded_;
};

}  // namespace venturi
