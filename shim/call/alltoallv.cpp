#include "shim/call/alltoallv.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "algorithms/cost.h"
#include "shim/call/native.h"
#include "shim/errors.h"

namespace venturi {
namespace {

/// Is given a pair's bytes.
using PairFilter = std::function<bool(std::uint64_t)>;

/// The same call, with only some pairs' counts left.
class SomePairs {
 public:
  SomePairs(const Passage& passage, bool keep_own_block, const PairFilter& keep)
      : arguments_(passage.arguments) {
    const Membership& user = passage.user;
    const auto filter = [&](const SideFacts& side, Counts& kept) {
      for (int peer = 0; peer < user.peers; ++peer) {
        const bool stays = peer == user.rank ? keep_own_block : keep(side.bytes_of(peer));
        const std::int64_t count = stays ? side.count_of(peer) : 0;
        kept.wide.push_back(count);
        kept.plain.push_back(static_cast<int>(count));
      }
      return arguments_.large ? Numbers(kept.wide.data()) : Numbers(kept.plain.data());
    };
    arguments_.receive.counts = filter(passage.facts.receive, receive_);
    if (!passage.facts.in_place) arguments_.send.counts = filter(passage.facts.send, send_);
  }
  SomePairs(const SomePairs&) = delete;
  SomePairs& operator=(const SomePairs&) = delete;
  ~SomePairs() = default;

  [[nodiscard]] const Arguments& arguments() const { return arguments_; }

 private:
  struct Counts {
    std::vector<int> plain;
    std::vector<MPI_Count> wide;
  };

  Arguments arguments_;
  Counts send_;
  Counts receive_;
};

/// Whether `holds` is true of the bytes that this rank sends to, or receives from, any other.
bool any_pair(const Passage& passage, const auto& holds) {
  // Pairs often have one size, which is then judged once.
  std::uint64_t judged = 0;
  for (int peer = 0; peer < passage.user.peers; ++peer) {
    if (peer == passage.user.rank) continue;
    for (const SideFacts* side : {&passage.facts.send, &passage.facts.receive}) {
      const std::uint64_t bytes = side->bytes_of(peer);
      if (bytes != 0 && bytes != std::exchange(judged, bytes) && holds(bytes)) return true;
    }
  }
  return false;
}

/// What a rank receives came under the senders' rules, so only the loosest can be held against it.
Action loosest_action(const Passage& passage) {
  std::vector<std::int64_t> sizes(passage.user.size);
  sizes[passage.user.rank] = static_cast<std::int64_t>(passage.bytes);
  passage.agree_on_maximum(sizes);
  Action loosest;
  for (const std::int64_t size : sizes) {
    const Bound bound = passage.decision_for(size).action.bound;
    if (!bound.allows_loss()) continue;
    const Bound before = loosest.bound.allows_loss() ? loosest.bound : bound;
    const auto looser = [](double a, double b) { return a == 0 || b == 0 ? 0 : std::max(a, b); };
    loosest.bound = {looser(before.absolute, bound.absolute),
                     looser(before.relative, bound.relative)};
  }
  return loosest;
}

void exchange(const Passage& passage, const SomePairs& ours, const SomePairs& rest, Path path) {
  Channel& channel = *passage.channel();
  const Call call = passage.call(passage.bytes);
  Action action = passage.decision.accelerated() ? passage.decision.action : Action{};
  if (path == Path::raw && !action.bound.allows_loss()) action.codec = Codec::raw;
  // Both ranks of a pair must cut it alike, whatever else they exchange.
  const Action common = passage.decision_for(passage.floor()).action;
  constexpr std::uint64_t ample_block = 4 << 20;
  action.chunk_bytes = choose(call.collective, false, channel.local().nodes(),
                              ample_block * call.ranks, Algorithm::direct, call.ranks)
                           .chunk_for(common.chunk_bytes, common.codec, common.bound);

  std::optional<Operation> whole;
  std::optional<Verification> verification;
  if (passage.settings.mode == Mode::verify) {
    whole.emplace(passage.arguments, passage.facts, passage.user, channel);
    verification.emplace(passage.arguments, passage.facts, *whole, call, std::nullopt);
  }
  check_raised(call_native(rest.arguments()));
  const Facts facts = facts_of(ours.arguments(), passage.user);
  const Outcome outcome =
      Operation(ours.arguments(), facts, passage.user, channel).run(call, action, std::nullopt);
  passage.record(outcome, verification ? verification->judge(loosest_action(passage)) : 0);
}

Learner::Turn take_turn(const Passage& passage, std::uint64_t largest) {
  const auto raced = [&](std::uint64_t bytes) {
    return bytes >= passage.floor() && passage.raced(passage.decision_for(bytes));
  };
  Learner& learner = passage.communicator.learner();
  if (passage.channel()->nodes() == 1 || learner.skip_uneven(raced(largest))) return {};
  return learner.begin_uneven(passage.call(largest), raced, passage.senses());
}

}  // namespace

std::optional<int> route_pairs(Passage& passage) {
  const Facts& facts = passage.facts;
  const auto ranks = static_cast<std::uint64_t>(passage.user.size);
  const std::uint64_t largest = largest_pair_size(facts, passage.user);
  const bool verifying = passage.settings.mode == Mode::verify;
  const Learner::Turn turn = take_turn(passage, largest);
  const bool on_trial = turn.on_trial();
  if (largest < passage.floor() && !on_trial && !verifying) return passage.forward(Reason::small);
  if (!Operation::acceptable(facts, *passage.channel()))
    return passage.forward(Reason::invalid_argument);

  const auto path_for = [&](std::uint64_t bytes) {
    const Decision decision = bytes < passage.floor() ? Decision{} : passage.decision_for(bytes);
    if (!passage.raced(decision)) return decision.accelerated() ? Path::compressed : Path::native;
    return on_trial ? turn.path : passage.communicator.learner().uneven_path(bytes);
  };
  const auto is_ours = [&](std::uint64_t pair) { return path_for(pair * ranks) != Path::native; };

  const bool exchanges = verifying || any_pair(passage, is_ours);
  // A bound is the sender's affair, and follows from the one size that it knows.
  passage.decision = passage.decision_for(exchanges ? passage.bytes : largest);
  int result = MPI_SUCCESS;
  if (exchanges) {
    exchange(passage, SomePairs(passage, true, is_ours),
             SomePairs(passage, false, std::not_fn(is_ours)), path_for(largest));
  } else if (passage.raced(passage.decision)) {
    result = passage.run_native(on_trial ? Reason::native_on_trial : Reason::native_is_faster);
  } else {
    result = passage.run_native(passage.decision.accelerated() ? Reason::small
                                                               : passage.decision.reason);
  }
  Learner::finish(turn, passage.senses());
  return result;
}

}  // namespace venturi
