#include "shim/call/router.h"

#include <numeric>

#include "shim/call/alltoallv.h"
#include "shim/call/native.h"
#include "shim/call/passage.h"
#include "shim/datatype/predefined.h"
#include "shim/errors.h"

namespace venturi {
namespace {

/// For the calls that all ranks route as one.
class Router {
 public:
  explicit Router(Passage& passage)
      : passage_(passage),
        arguments_(passage.arguments),
        user_(passage.user),
        channel_(passage.channel()) {}

  std::optional<int> run() {
    if (channel_ != nullptr && user_.inter && arguments_.collective == Collective::allgatherv) {
      if (passage_.communicator.count_swaps().skip(passage_.facts.receive.bytes >=
                                                   passage_.floor())) {
        return passage_.forward(Reason::small);
      }
      swap_counts();
    }
    passage_.decision = passage_.decision_for(passage_.bytes);
    if (const Reason reason = obstacle(); reason != Reason::accelerated) {
      return passage_.forward(reason);
    }
    const bool raced = passage_.raced(passage_.decision);
    if (raced && passage_.communicator.learner().skip_to_native(call(), kind())) {
      return passage_.forward(Reason::native_is_faster);
    }
    if (!Operation::acceptable(passage_.facts, *channel_)) {
      return passage_.forward(Reason::invalid_argument);
    }
    if (any_on_device()) return passage_.forward(Reason::device_memory);
    return raced ? race() : accelerate(Path::compressed);
  }

 private:
  /// Each group tells the other what that one will send, so that both know both totals.
  void swap_counts() {
    const Facts& facts = passage_.facts;
    std::vector<std::int64_t> theirs(user_.peers);
    std::vector<int> readers;
    for (int peer = 0; peer < user_.peers; ++peer) {
      theirs[peer] = static_cast<std::int64_t>(facts.receive.bytes_of(peer));
      if (peer % user_.size == user_.rank) readers.push_back(channel_->first_peer() + peer);
    }
    CountSwaps& swaps = passage_.communicator.count_swaps();
    theirs.push_back(swaps.missed() ? 1 : 0);
    own_blocks_.resize(user_.size + 1);
    channel_->transport().swap_notes(
        readers, theirs, channel_->first_peer() + user_.rank % user_.peers, own_blocks_);
    const bool missed = swaps.missed() || own_blocks_.back() != 0;
    own_blocks_.pop_back();
    passage_.bytes = std::max<std::uint64_t>(
        facts.receive.bytes,
        std::accumulate(own_blocks_.begin(), own_blocks_.end(), std::int64_t{0}));
    swaps.heard(missed || passage_.bytes >= passage_.floor());
    if (own_blocks_[user_.rank] != static_cast<std::int64_t>(facts.send.bytes) &&
        passage_.bytes >= passage_.floor()) {
      throw MpiError(MPI_ERR_TRUNCATE);
    }
  }

  /// What keeps this call from the schedule that the policy wants for it, if anything.
  Reason obstacle() {
    if (!passage_.decision.accelerated()) return passage_.decision.reason;
    if (passage_.bytes == 0) return Reason::small;
    if (is_reduction(arguments_.collective)) {
      passage_.reduction = reduction_of(arguments_.op, arguments_.receive.type);
      if (!passage_.reduction) return Reason::unsupported_op;
    }
    if (passage_.settings.mode == Mode::observe) return Reason::observing;
    return channel_ == nullptr ? Reason::no_resources : Reason::accelerated;
  }

  bool any_on_device() {
    if (!channel_->any_device_driver()) return false;
    std::int64_t on_device = operation().on_device() ? 1 : 0;
    passage_.agree_on_maximum({&on_device, 1});
    return on_device != 0;
  }

  [[nodiscard]] Call call() const { return passage_.call(passage_.bytes); }

  [[nodiscard]] Learner::Kind kind() const {
    return {!passage_.reduction || passage_.reduction->same_as_native,
            passage_.has_bystanders() ? root_rank(arguments_, passage_.facts, *channel_) : 0};
  }

  Operation& operation() {
    if (!operation_) operation_.emplace(arguments_, passage_.facts, user_, *channel_, own_blocks_);
    return *operation_;
  }

  std::optional<int> race() {
    const Learner::Turn turn =
        passage_.communicator.learner().begin(call(), kind(), passage_.senses());
    if (!turn.on_trial() && turn.path == Path::native) {
      return passage_.forward(Reason::native_is_faster);
    }
    const int result = turn.path == Path::native ? passage_.run_native(Reason::native_on_trial)
                                                 : accelerate(turn.path);
    Learner::finish(turn, passage_.senses());
    return result;
  }

  int accelerate(Path path) {
    std::optional<Verification> verification;
    if (passage_.settings.mode == Mode::verify) {
      verification.emplace(arguments_, passage_.facts, operation(), call(), passage_.reduction);
    } else if (passage_.has_bystanders()) {
      // The MPI_PROC_NULL ranks make the native call, so the others make an empty one.
      Arguments empty = arguments_;
      empty.receive.count = 0;
      check_raised(call_native(empty));
    }
    Action action = passage_.decision.action;
    if (path == Path::raw) action.codec = Codec::raw;
    const Outcome outcome = operation().run(call(), action, passage_.reduction);
    passage_.record(outcome, verification ? verification->judge(action) : 0);
    return MPI_SUCCESS;
  }

  Passage& passage_;
  const Arguments& arguments_;
  const Membership& user_;
  Channel* channel_;
  std::vector<std::int64_t> own_blocks_;
  std::optional<Operation> operation_;
};

}  // namespace

std::optional<int> route(const Arguments& arguments, const Facts& facts,
                         Communicator& communicator) {
  Passage passage(arguments, facts, communicator);
  // Before any handshake, since native MPI reports a bad argument without waiting for anyone.
  if (!facts.valid) return passage.forward(Reason::invalid_argument);
  communicator.greet();
  const Mode mode = passage.settings.mode;
  if (mode == Mode::off) return std::nullopt;
  if (communicator.foreign()) return passage.forward(Reason::foreign_communicator);

  const bool may_be_large =
      facts.bytes >= passage.floor() || !all_know_size(arguments.collective, passage.user);
  if (mode == Mode::observe || (passage.floor() != Communicator::never && may_be_large)) {
    communicator.open(facts.bytes >= passage.floor() ? Need::certain : Need::possible);
  }
  if (passage.has_bystanders() && arguments.root == MPI_PROC_NULL)
    return passage.forward(Reason::bystander);
  if (passage.channel() != nullptr && arguments.collective == Collective::alltoallv)
    return route_pairs(passage);
  return Router(passage).run();
}

}  // namespace venturi
