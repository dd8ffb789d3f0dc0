#include "shim/call/passage.h"

#include "shim/call/native.h"
#include "shim/datatype/predefined.h"

namespace venturi {

Call Passage::call(std::uint64_t size) const {
  Call described = communicator.call(arguments.collective, size);
  if (is_reduction(arguments.collective)) described.op = op_of(arguments.op);
  return described;
}

bool Passage::raced(const Decision& candidate) const {
  // A pair's route and its sender's bound may come from different rules.
  if (arguments.collective == Collective::alltoallv && communicator.bounds_pairs()) return false;
  const Action& action = candidate.action;
  // Only in a reduction do all ranks know the type, and so whether a bound applies.
  const Bound bound = reduction
                          ? bound_for(action, element_of(arguments.receive.type), reduction->op)
                          : action.bound;
  return candidate.accelerated() && action.algorithm == Algorithm::automatic &&
         action.codec == Codec::automatic && !bound.allows_loss() && channel()->nodes() > 1 &&
         settings.mode == Mode::on;
}

Learner::Senses Passage::senses() const {
  return {[this](std::span<std::int64_t> values) { agree_on_maximum(values); },
          [this] {
            const UserBuffer input = buffer_of(facts.send, user.peers, nullptr);
            std::vector<std::byte> room;
            const ConstBytes sample = input.sample(room);
            const ScratchLease scratch;
            return !sample.empty() &&
                   looks_compressible(input.element(), sample, scratch->crew.workspace());
          }};
}

void Passage::agree_on_maximum(std::span<std::int64_t> values) const {
  if (!has_bystanders()) return channel()->agree_on_maximum(nullptr, values);
  const Group team = rooted_team(arguments, facts, *channel());
  channel()->agree_on_maximum(&team, values);
}

std::optional<int> Passage::forward(Reason reason) const {
  if (!Runtime::get().journal().watching()) return std::nullopt;
  return run_native(reason);
}

int Passage::run_native(Reason reason) const {
  const int result = call_native(arguments);
  Journal& journal = Runtime::get().journal();
  if (!journal.watching()) return result;
  const CallRecord entry{
      .call = call(bytes), .reason = reason, .rule = decision.rule, .time = Clock::now() - start_};
  // Afterwards, when native MPI has accepted the buffers. A reduction in place shows its result.
  constexpr std::uint64_t worth_sampling = 4096;
  const bool sampled = settings.mode == Mode::observe && result == MPI_SUCCESS && facts.valid &&
                       facts.send.bytes >= worth_sampling;
  const UserBuffer input = sampled ? buffer_of(facts.send, user.peers, nullptr) : UserBuffer();
  std::vector<std::byte> room;
  journal.record(entry, settings.policy, input.element(), input.sample(room));
  return result;
}

void Passage::record(const Outcome& outcome, double largest_error) const {
  Journal& journal = Runtime::get().journal();
  if (!journal.watching()) return;
  journal.record({call(bytes), Reason::accelerated, decision.rule, outcome.algorithm, outcome.codec,
                  outcome.bound, Clock::now() - start_, outcome.tally.codec_time,
                  outcome.tally.raw_bytes, outcome.tally.wire_bytes, largest_error},
                 settings.policy);
}

}  // namespace venturi
