// One call on its way through the library: what routing it needs to know, and the ways it can end.
#pragma once

#include <chrono>
#include <optional>

#include "shim/call/operation.h"
#include "shim/call/verify.h"
#include "shim/communicator.h"

namespace venturi {

class Passage {
 public:
  Passage(const Arguments& call_arguments, const Facts& call_facts, Communicator& state)
      : arguments(call_arguments),
        facts(call_facts),
        communicator(state),
        user(state.user()),
        settings(state.settings()),
        bytes(call_facts.bytes) {}

  const Arguments& arguments;
  const Facts& facts;
  Communicator& communicator;
  const Membership& user;
  const Settings& settings;
  std::uint64_t bytes;
  Decision decision;
  std::optional<Reduction> reduction;

  [[nodiscard]] std::uint64_t floor() const { return communicator.floor(arguments.collective); }
  /// Null unless calls of this kind can be accelerated.
  [[nodiscard]] Channel* channel() const {
    return floor() == Communicator::never ? nullptr : communicator.channel();
  }
  [[nodiscard]] bool has_bystanders() const {
    return user.inter && is_rooted(arguments.collective);
  }

  /// This call, as if it had that size.
  [[nodiscard]] Call call(std::uint64_t size) const;
  [[nodiscard]] Decision decision_for(std::uint64_t size) const {
    return decide(settings.policy, call(size));
  }

  /// Whether a decision leaves the path open, and no bound tells the paths apart.
  [[nodiscard]] bool raced(const Decision& candidate) const;
  [[nodiscard]] Learner::Senses senses() const;
  /// Among the ranks that take part.
  void agree_on_maximum(std::span<std::int64_t> values) const;

  /// Nothing where nobody is watching, and the caller is to make the native call.
  [[nodiscard]] std::optional<int> forward(Reason reason) const;
  [[nodiscard]] int run_native(Reason reason) const;
  void record(const Outcome& outcome, double largest_error) const;

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = communicator.quiet() ? Clock::time_point() : Clock::now();
};

}  // namespace venturi
