// The ranks that time one call together, as the learner needs them.
#pragma once

#include <functional>
#include <vector>

#include "config/routing/learner.h"
#include "shim/collectives/rooted.h"
#include "shim/runtime/recorder.h"

namespace venturi {

/// Natively a rank with a small block of a Gatherv or Scatterv hardly waits for the others, and
/// programs rely on that. So these calls never make all ranks meet to learn something.
constexpr bool must_not_synchronise(Collective c) { return is_routed_by_edge(c) && is_rooted(c); }

class CallTeam final : public Learner::Team {
 public:
  /// Gives what this rank sends. It is seldom needed.
  using Input = std::function<UserBuffer()>;

  /// `bounded`: the compressed path has a bound, under which all floating data shrinks.
  CallTeam(const Invocation& call, Form form, Channel& channel, Input input, bool bounded = false)
      : call_(call), form_(form), channel_(channel), input_(std::move(input)), bounded_(bounded) {}

  /// Calls of this kind share their races.
  [[nodiscard]] Learner::Kind kind(bool with_native) const {
    return {call_.collective(), with_native,
            call_.has_bystanders() ? root_rank(call_, channel_) : 0, bounded_};
  }

  void agree_on_maximum(std::span<std::int64_t> values) override {
    if (times_alone()) return;
    const std::optional<Group> team = participants(call_, channel_);
    channel_.agree_on_maximum(team ? &*team : nullptr, values);
  }

  bool data_compressible() override {
    // The root of a blocking Gatherv times data that it has not seen yet.
    if (form_ == Form::blocking && call_.collective() == Collective::gatherv) return true;
    const UserBuffer input = input_();
    if (bounded_ && is_floating(input.element())) return true;
    std::vector<std::byte> room;
    const ConstBytes sample = input.sample(room);
    const ScratchLease scratch;
    return !sample.empty() &&
           looks_compressible(input.element(), sample, scratch->workers.workspace());
  }

  /// After a call that took so long, if its `turn` was a trial.
  void finish_trial(const Learner::Turn& turn, Race::Duration time, const Tally& sent,
                    Recorder& recorder) {
    if (turn.trial != nullptr) recorder.record_trial(Learner::finish(turn, time, *this, sent));
  }

 private:
  /// On the worker, the ranks that have no edge of ours take no part in a call.
  [[nodiscard]] bool times_alone() const {
    return form_ == Form::blocking ? must_not_synchronise(call_.collective())
                                   : is_routed_by_edge(call_.collective());
  }

  const Invocation& call_;
  Form form_;
  Channel& channel_;
  Input input_;
  bool bounded_;
};

}  // namespace venturi
