#include "shim/call/learner.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "algorithms/blocks.h"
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

/// Up to a quarter less, alike on all ranks, so that looks cannot fall in step with a program's
/// loop.
std::uint64_t staggered(std::uint64_t gap, std::uint64_t looks) {
  return gap - (looks * 0x9e3779b97f4a7c15 >> 32) % (divide_up(gap - 1, 4) + 1);
}

int size_class(std::uint64_t bytes) { return static_cast<int>(std::bit_width(bytes)); }

}  // namespace

Lesson Learner::lesson_of(Cell& cell) {
  const FloatEnvironment standard;
  const auto seconds = [&](Path path) {
    return std::chrono::duration<double>(cell.race().typical(path)).count();
  };
  return {cell.model,         cell.compressible,         seconds(Path::native),
          seconds(Path::raw), seconds(Path::compressed), cell.race().next()};
}

Learner::Cell& Learner::cell_for(const Call& call, Kind kind) {
  return cells_
      .try_emplace({call.collective, size_class(call.bytes), kind.native_allowed, kind.root},
                   kind.native_allowed)
      .first->second;
}

Learner::Turn Learner::next_trial_call(Cell& cell, const Call& call) {
  --cell.trial_calls_left;
  cell.trial_bytes += call.bytes;
  return {cell.race().next(), &cell, std::chrono::steady_clock::now()};
}

Learner::Turn Learner::look(Cell& cell, const Call& call, bool compressible) {
  const bool steady = std::exchange(cell.compressible, compressible) == compressible;
  cell.steady_calls = steady ? cell.steady_calls + cell.calls_between_looks : 0;
  Race& race = cell.race();
  if (race.settled()) race.rest(cell.calls_between_looks);
  if (!race.settled()) {
    cell.calls_between_looks = cell.trial_calls_left = race.calls_per_trial();
    if (cell.model.bytes == 0) cell.model = call;
    cell.trial_bytes = 0;
    cell.trial_time = {};
    return next_trial_call(cell, call);
  }
  cell.calls_between_looks =
      staggered(calls_between_looks(race.typical(race.next()), cell.steady_calls), cell.looks++);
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
  if (cell.trial_calls_left > 0) return next_trial_call(cell, call);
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
  std::array<std::int64_t, 2> facts{cell.trial_time.count(),
                                    static_cast<std::int64_t>(cell.trial_bytes)};
  senses.agree_on_maximum(facts);
  // Sizes in a class differ by up to a factor of two, and each path may meet only one of them.
  constexpr std::int64_t unit = 1024;
  const auto model_bytes =
      static_cast<std::int64_t>(cell.model.bytes) * cell.race().calls_per_trial();
  cell.race().record(Race::Duration(facts[0] * unit / (facts[1] * unit / model_bytes)));
  if (cell.race().settled()) Runtime::get().journal().learn(lesson_of(cell));
}

Learner::Turn Learner::begin_uneven(Call own, const std::function<bool(std::uint64_t)>& raced,
                                    const Senses& senses) {
  if (uneven_cell_ != nullptr && uneven_cell_->trial_calls_left > 0) {
    return next_trial_call(*uneven_cell_, own);
  }
  std::array<std::int64_t, 3> facts{static_cast<std::int64_t>(own.bytes),
                                    std::exchange(uneven_missed_, false) ? 1 : 0,
                                    raced(own.bytes) && senses.data_compressible() ? 1 : 0};
  senses.agree_on_maximum(facts);
  own.bytes = facts[0];

  // The gap grows step by step, and slowly while a race waits for calls of its size.
  const bool race_waits = std::any_of(uneven_cells_.begin(), uneven_cells_.end(),
                                      [](auto& entry) { return !entry.second.race().settled(); });
  uneven_gap_ = std::min(race_waits ? uneven_gap_ + 1 : 4 * uneven_gap_, most_calls_between_looks);
  Turn turn;
  if (raced(own.bytes)) {
    uneven_cell_ = &uneven_cells_.try_emplace(size_class(own.bytes), true).first->second;
    turn = look(*uneven_cell_, own, facts[2] != 0);
    uneven_gap_ = std::min(uneven_gap_, std::exchange(uneven_cell_->calls_to_skip, 0) + 1);
  } else if (facts[1] != 0) {
    uneven_gap_ = 1;
  }
  uneven_to_skip_ = staggered(uneven_gap_, uneven_looks_++) - 1;
  return turn;
}

Path Learner::uneven_path(std::uint64_t bytes) {
  // A call's smaller pairs were timed with its largest. Failing that, the next class below will do.
  Path path = Path::compressed;
  const int own_class = size_class(bytes);
  for (auto entry = uneven_cells_.lower_bound(own_class - 1); entry != uneven_cells_.end();
       ++entry) {
    const Race& race = entry->second.race();
    if (!race.settled()) continue;
    path = race.next();
    if (entry->first >= own_class) break;
  }
  return path;
}

}  // namespace venturi
