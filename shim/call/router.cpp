#include "shim/call/router.h"

#include <chrono>
#include <numeric>

#include "shim/call/operation.h"
#include "shim/call/pairs.h"
#include "shim/call/verify.h"
#include "shim/data/predefined.h"
#include "shim/errors.h"

namespace venturi {
namespace {

using Clock = std::chrono::steady_clock;

class Router {
 public:
  Router(const Arguments& arguments, const Facts& facts, Communicator& communicator)
      : arguments_(arguments),
        facts_(facts),
        communicator_(communicator),
        user_(communicator.user()),
        settings_(communicator.settings()),
        collective_(arguments.collective),
        bytes_(facts.bytes) {}

  std::optional<int> run() {
    // Before any handshake, since native MPI reports a bad argument without waiting for anyone.
    if (!facts_.valid) return forward(Reason::invalid_argument);
    communicator_.greet();
    if (settings_.mode == Mode::off) return std::nullopt;
    if (communicator_.foreign()) return forward(Reason::foreign_communicator);

    const bool possible = floor() != Communicator::never;
    if (settings_.mode == Mode::observe ||
        (possible && (bytes_ >= floor() || !all_know_size(collective_, user_)))) {
      communicator_.open();
    }
    channel_ = floor() == Communicator::never ? nullptr : communicator_.channel();
    if (user_.inter && is_rooted(collective_) && arguments_.root == MPI_PROC_NULL) {
      return forward(Reason::bystander);
    }
    if (channel_ != nullptr && collective_ == Collective::alltoallv) return run_in_pairs();
    if (channel_ != nullptr && user_.inter && collective_ == Collective::allgatherv) swap_counts();

    decision_ = decide(settings_.policy, call(bytes_));
    if (const Reason reason = obstacle(); reason != Reason::accelerated) return forward(reason);
    return raced(decision_) ? race() : accelerate(Path::compressed);
  }

 private:
  [[nodiscard]] std::uint64_t floor() const { return communicator_.floor(collective_); }

  [[nodiscard]] Call call(std::uint64_t bytes) const {
    Call described = communicator_.call(collective_, bytes);
    if (is_reduction(collective_)) described.op = op_of(arguments_.op);
    return described;
  }

  /// Each group tells the other what that one will send, so that both know both totals.
  void swap_counts() {
    std::vector<std::int64_t> theirs(user_.peers);
    std::vector<int> readers;
    for (int peer = 0; peer < user_.peers; ++peer) {
      theirs[peer] = static_cast<std::int64_t>(facts_.receive.bytes_of(peer));
      if (peer % user_.size == user_.rank) readers.push_back(channel_->first_peer() + peer);
    }
    own_blocks_.resize(user_.size);
    channel_->transport().swap_notes(
        readers, theirs, channel_->first_peer() + user_.rank % user_.peers, own_blocks_);
    bytes_ = std::max(facts_.receive.bytes,
                      std::accumulate(own_blocks_.begin(), own_blocks_.end(), std::uint64_t{0}));
    if (own_blocks_[user_.rank] != static_cast<std::int64_t>(facts_.send.bytes) &&
        bytes_ >= floor()) {
      throw MpiError(MPI_ERR_TRUNCATE);
    }
  }

  /// What keeps this call from the schedule that the policy wants for it, if anything.
  Reason obstacle() {
    if (!decision_.accelerated()) return decision_.reason;
    if (bytes_ == 0) return Reason::small;
    if (is_reduction(collective_)) {
      reduction_ = reduction_of(arguments_.op, arguments_.receive.type);
      if (!reduction_) return Reason::unsupported_op;
    }
    if (settings_.mode == Mode::observe) return Reason::observing;
    if (channel_ == nullptr) return Reason::no_resources;
    if (!Operation::acceptable(facts_, *channel_)) return Reason::invalid_argument;
    if (channel_->any_device_driver()) {
      std::int64_t on_device = operation().on_device() ? 1 : 0;
      agree_on_maximum({&on_device, 1});
      if (on_device != 0) return Reason::device_memory;
    }
    return Reason::accelerated;
  }

  Operation& operation() {
    if (!operation_) operation_.emplace(arguments_, facts_, user_, *channel_, own_blocks_);
    return *operation_;
  }

  void agree_on_maximum(std::span<std::int64_t> values) const {
    if (!user_.inter || !is_rooted(collective_)) return channel_->agree_on_maximum(nullptr, values);
    const Group team = rooted_team(arguments_, facts_, *channel_);
    channel_->agree_on_maximum(&team, values);
  }

  /// Whether the rule leaves the path open, and every path gives the same bits.
  [[nodiscard]] bool raced(const Decision& decision) const {
    const Action& action = decision.action;
    // Only in a reduction do all ranks know the type, and so whether a bound applies.
    const Bound bound = reduction_
                            ? bound_for(action, element_of(arguments_.receive.type), reduction_->op)
                            : action.bound;
    return decision.accelerated() && action.algorithm == Algorithm::automatic &&
           action.codec == Codec::automatic && !bound.allows_loss() && channel_->nodes() > 1 &&
           settings_.mode == Mode::on;
  }

  [[nodiscard]] Learner::Senses senses() const {
    return {[this](std::span<std::int64_t> values) { agree_on_maximum(values); },
            [this] {
              const UserBuffer input = buffer_of(facts_.send, user_.peers, nullptr);
              std::vector<std::byte> room;
              const ConstBytes sample = input.sample(room);
              const ScratchLease scratch;
              return !sample.empty() &&
                     looks_compressible(input.element(), sample, scratch->crew.workspace());
            }};
  }

  std::optional<int> race() {
    const bool native_allowed = !reduction_ || !is_floating(reduction_->scalar);
    int root = 0;
    if (user_.inter && is_rooted(collective_)) {
      root = facts_.is_root ? channel_->rank() : channel_->first_peer() + arguments_.root;
    }
    const Learner::Turn turn =
        communicator_.learner().begin(call(bytes_), native_allowed, root, senses());
    if (turn.race == nullptr && turn.path == Path::native) return forward(Reason::native_is_faster);
    const int result =
        turn.path == Path::native ? run_native(Reason::native_on_trial) : accelerate(turn.path);
    Learner::finish(turn, senses());
    return result;
  }

  /// Alltoallv. Every rank makes the native call, for the pairs that are too small for us.
  std::optional<int> run_in_pairs() {
    const auto decision_for = [&](std::uint64_t bytes) {
      return decide(settings_.policy, call(bytes));
    };
    const std::uint64_t largest_pair =
        std::max(facts_.send.largest_block_bytes, facts_.receive.largest_block_bytes) * user_.size;
    Learner& learner = communicator_.learner();
    Learner::Turn turn;
    if (channel_->nodes() > 1 &&
        !learner.skip_uneven(bytes_ >= floor() && raced(decision_for(bytes_)))) {
      turn = learner.begin_uneven(
          call(bytes_),
          [&](std::uint64_t bytes) { return bytes > 0 && raced(decision_for(bytes)); }, senses());
    }
    const bool verifying = settings_.mode == Mode::verify;
    if (largest_pair < floor() && turn.race == nullptr && !verifying) return forward(Reason::small);
    if (!Operation::acceptable(facts_, *channel_)) return forward(Reason::invalid_argument);

    const auto path_for = [&](std::uint64_t bytes) {
      const Decision decision = bytes < floor() ? Decision{} : decision_for(bytes);
      if (!raced(decision)) return decision.accelerated() ? Path::compressed : Path::native;
      return turn.race != nullptr ? turn.path : learner.uneven_path(bytes);
    };
    const auto is_ours = [&](std::uint64_t pair) {
      return path_for(pair * user_.size) != Path::native;
    };
    const SomePairs ours(arguments_, facts_, user_, true, is_ours);

    // A bound is the sender's affair, and follows from the one size that it knows.
    decision_ = decision_for(bytes_);
    int result = MPI_SUCCESS;
    if (ours.has_peers() || verifying) {
      result = run_pairs(ours, is_ours,
                         path_for(largest_pair) == Path::raw ? Path::raw : Path::compressed);
    } else if (!raced(decision_)) {
      result = run_native(decision_.accelerated() ? Reason::small : decision_.reason);
    } else {
      result =
          run_native(turn.race != nullptr ? Reason::native_on_trial : Reason::native_is_faster);
    }
    Learner::finish(turn, senses());
    return result;
  }

  int run_pairs(const SomePairs& ours, const std::function<bool(std::uint64_t)>& is_ours,
                Path path) {
    Action action = decision_.accelerated() ? decision_.action : Action{};
    if (path == Path::raw && !action.bound.allows_loss()) action.codec = Codec::raw;
    // Both ranks of a pair must cut it alike, whatever else they exchange.
    action.chunk_bytes = decide(settings_.policy, call(floor())).action.chunk_bytes;
    if (action.chunk_bytes == 0) action.chunk_bytes = SharedSlots::slot_bytes;

    std::optional<Verification> verification = verify();
    const SomePairs rest(arguments_, facts_, user_, false, std::not_fn(is_ours));
    check_raised(call_native(rest.arguments()));
    const Facts facts = facts_of(ours.arguments(), user_);
    const Outcome outcome = Operation(ours.arguments(), facts, user_, *channel_)
                                .run(call(bytes_), action, std::nullopt);
    // What we received came under the senders' rules, of which the loosest may have applied.
    if (verification) action = loosest_for_alltoallv();
    record(outcome, verification ? verification->judge(action) : 0);
    return MPI_SUCCESS;
  }

  [[nodiscard]] Action loosest_for_alltoallv() const {
    std::vector<std::int64_t> sizes(user_.size);
    sizes[user_.rank] = static_cast<std::int64_t>(bytes_);
    agree_on_maximum(sizes);
    Action loosest;
    for (const std::int64_t size : sizes) {
      const Bound bound = decide(settings_.policy, call(size)).action.bound;
      if (!bound.allows_loss()) continue;
      const auto looser = [&](double a, double b) {
        return !loosest.bound.allows_loss() ? b : a == 0 || b == 0 ? 0 : std::max(a, b);
      };
      loosest.bound = {looser(loosest.bound.absolute, bound.absolute),
                       looser(loosest.bound.relative, bound.relative)};
    }
    return loosest;
  }

  std::optional<Verification> verify() {
    if (settings_.mode != Mode::verify) return std::nullopt;
    return Verification(arguments_, facts_, operation(), call(bytes_), reduction_);
  }

  int accelerate(Path path) {
    const std::optional<Verification> verification = verify();
    if (!verification && user_.inter && is_rooted(collective_)) {
      // The MPI_PROC_NULL ranks make the native call, so the others make an empty one.
      Arguments empty = arguments_;
      empty.receive.count = 0;
      check_raised(call_native(empty));
    }
    Action action = decision_.action;
    if (path == Path::raw) action.codec = Codec::raw;
    const Outcome outcome = operation().run(call(bytes_), action, reduction_);
    record(outcome, verification ? verification->judge(action) : 0);
    return MPI_SUCCESS;
  }

  std::optional<int> forward(Reason reason) {
    if (!Runtime::get().journal().watching()) return std::nullopt;
    return run_native(reason);
  }

  int run_native(Reason reason) {
    const int result = call_native(arguments_);
    Journal& journal = Runtime::get().journal();
    if (!journal.watching()) return result;
    const CallRecord entry{
        .call = call(bytes_), .reason = reason, .rule = decision_.rule, .time = elapsed()};
    // Native MPI has accepted the buffers by now. A reduction in place shows its result.
    constexpr std::uint64_t worth_sampling = 4096;
    const bool sampled = settings_.mode == Mode::observe && result == MPI_SUCCESS && facts_.valid &&
                         facts_.send.bytes >= worth_sampling;
    const UserBuffer input = sampled ? buffer_of(facts_.send, user_.peers, nullptr) : UserBuffer();
    std::vector<std::byte> room;
    journal.record(entry, settings_.policy, input.element(), input.sample(room));
    return result;
  }

  void record(const Outcome& outcome, double largest_error) {
    Journal& journal = Runtime::get().journal();
    if (!journal.watching()) return;
    journal.record({call(bytes_), Reason::accelerated, decision_.rule, outcome.algorithm,
                    outcome.codec, outcome.bound, elapsed(), outcome.tally.codec_time,
                    outcome.tally.raw_bytes, outcome.tally.wire_bytes, largest_error},
                   settings_.policy);
  }

  [[nodiscard]] std::chrono::nanoseconds elapsed() const { return Clock::now() - start_; }

  const Arguments& arguments_;
  const Facts& facts_;
  Communicator& communicator_;
  const Membership& user_;
  const Settings& settings_;
  Collective collective_;
  std::uint64_t bytes_;
  Clock::time_point start_ = Clock::now();
  Channel* channel_ = nullptr;
  Decision decision_;
  std::optional<Reduction> reduction_;
  std::vector<std::int64_t> own_blocks_;
  std::optional<Operation> operation_;
};

}  // namespace

std::optional<int> route(const Arguments& arguments, const Facts& facts,
                         Communicator& communicator) {
  return Router(arguments, facts, communicator).run();
}

}  // namespace venturi
