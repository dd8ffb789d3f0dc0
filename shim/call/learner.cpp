#include "shim/call/learner.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "compress/float_environment.h"
#include "shim/runtime.h"

namespace venturi {
namespace {

using namespace std::chrono_literals;

// A look at the data costs a small Allreduce, and holds up the ranks that come early.
constexpr auto least_time_between_looks = 40ms;
constexpr std::uint64_t most_calls_between_looks = 512;

/// The longer the data has been of one kind, the less likely it is to change soon.
std::uint64_t calls_between_looks(Race::Duration call_time, std::uint64_t steady_calls) {
  const std::uint64_t least = std::max<std::uint64_t>(least_time_between_looks / call_time, 1);
  return std::min(std::clamp(steady_calls / 2, least, 32 * least), most_calls_between_looks);
}

}  // namespace

Lesson Learner::lesson_of(Cell& cell) {
  const FloatEnvironment standard;
  const auto seconds = [&](Path path) {
    return std::chrono::duration<double>(cell.race().typical(path)).count();
  };
  return {cell.trial_call,    cell.compressible,         seconds(Path::native),
          seconds(Path::raw), seconds(Path::compressed), cell.race().next()};
}

Learner::Cell& Learner::cell_for(const Call& call, Kind kind) {
  const auto size_class = static_cast<int>(std::bit_width(call.bytes));
  return cells_
      .try_emplace({call.collective, size_class, kind.native_allowed, kind.root},
                   kind.native_allowed)
      .first->second;
}

Learner::Turn Learner::next_trial_call(Cell& cell) {
  --cell.trial_calls_left;
  return {cell.race().next(), &cell, std::chrono::steady_clock::now()};
}

Learner::Turn Learner::look(Cell& cell, const Call& call, bool compressible) {
  const bool steady = std::exchange(cell.compressible, compressible) == compressible;
  cell.steady_calls = steady ? cell.steady_calls + cell.calls_between_looks : 0;
  Race& race = cell.race();
  if (race.settled()) race.rest(cell.calls_between_looks);
  if (!race.settled()) {
    cell.calls_between_looks = cell.trial_calls_left = race.calls_per_trial();
    cell.trial_call = call;
    cell.trial_time = {};
    return next_trial_call(cell);
  }
  cell.calls_between_looks = calls_between_looks(race.typical(race.next()), cell.steady_calls);
  cell.calls_to_skip = cell.calls_between_looks - 1;
  return {race.next()};
}

bool Learner::skip_to_native(const Call& call, Kind kind) {
  Cell& cell = cell_for(call, kind);
  if (!cell.skip_to_native()) return false;
  // A reduction's route depends on more than its size.
  if (!is_reduction(call.collective)) {
    skipped_.at(static_cast<std::size_t>(call.collective)) = {call.bytes, &cell};
  }
  return true;
}

Learner::Turn Learner::begin(const Call& call, Kind kind, const Senses& senses) {
  Cell& cell = cell_for(call, kind);
  if (cell.trial_calls_left > 0) return next_trial_call(cell);
  if (cell.calls_to_skip > 0) {
    --cell.calls_to_skip;
    return {cell.race().next()};
  }
  // This also lines the ranks up, so that a trial does not time their waiting for each other.
  std::int64_t compressible = senses.data_compressible() ? 1 : 0;
  senses.agree_on_maximum({&compressible, 1});
  return look(cell, call, compressible != 0);
}

void Learner::finish(const Turn& turn, const Senses& senses) {
  if (!turn.on_trial()) return;
  Cell& cell = *turn.trial;
  cell.trial_time += std::chrono::steady_clock::now() - turn.start;
  Runtime::get().count_trial();
  if (cell.trial_calls_left > 0) return;
  std::int64_t time = cell.trial_time.count();
  senses.agree_on_maximum({&time, 1});
  cell.race().record(Race::Duration(time));
  if (cell.race().settled()) Runtime::get().journal().learn(lesson_of(cell));
}

Learner::Turn Learner::begin_uneven(Call own, const std::function<bool(std::uint64_t)>& raced,
                                    const Senses& senses) {
  if (uneven_cell_ != nullptr && uneven_cell_->trial_calls_left > 0) {
    return next_trial_call(*uneven_cell_);
  }
  std::array<std::int64_t, 3> facts{static_cast<std::int64_t>(own.bytes),
                                    std::exchange(uneven_missed_, false) ? 1 : 0,
                                    raced(own.bytes) && senses.data_compressible() ? 1 : 0};
  senses.agree_on_maximum(facts);
  own.bytes = facts[0];
  if (!raced(own.bytes)) {
    uneven_gap_ = facts[1] != 0 ? 1 : std::min(2 * uneven_gap_, most_calls_between_looks);
    uneven_to_skip_ = uneven_gap_ - 1;
    return {};
  }
  uneven_cell_ = &cell_for(own, {});
  const Turn turn = look(*uneven_cell_, own, facts[2] != 0);
  uneven_gap_ = 1;
  uneven_to_skip_ = std::exchange(uneven_cell_->calls_to_skip, 0);
  if (!turn.on_trial()) {
    uneven_winner_ = turn.path;
    uneven_winner_bytes_ = own.bytes;
  }
  return turn;
}

Path Learner::uneven_path(std::uint64_t bytes) const {
  return bytes / 2 <= uneven_winner_bytes_ ? uneven_winner_ : Path::compressed;
}

}  // namespace venturi
