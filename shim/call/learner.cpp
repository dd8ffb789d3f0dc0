#include "shim/call/learner.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "compress/float_environment.h"
#include "shim/runtime.h"

namespace venturi {
namespace {

using namespace std::chrono_literals;

// A look at the data costs a small Allreduce, which this much time in between makes negligible.
constexpr auto time_between_looks = 40ms;
constexpr std::uint64_t most_calls_between_looks = 512;

Lesson lesson_of(const Learner::Turn& turn) {
  const FloatEnvironment standard;
  const auto seconds = [&](Path path) {
    return std::chrono::duration<double>(turn.race->typical(path)).count();
  };
  return {turn.call,          turn.compressible,         seconds(Path::native),
          seconds(Path::raw), seconds(Path::compressed), turn.race->next()};
}

}  // namespace

Learner::Cell& Learner::cell_for(const Call& call, bool native_allowed, int root) {
  const auto size_class = static_cast<int>(std::bit_width(call.bytes));
  return cells_.try_emplace({call.collective, size_class, native_allowed, root}, native_allowed)
      .first->second;
}

Learner::Turn Learner::look(Cell& cell, const Call& call, bool compressible) {
  cell.compressible = compressible;
  Race& race = cell.races.at(compressible ? 1 : 0);
  if (race.settled()) race.rest(cell.calls_between_looks);
  if (!race.settled()) {
    return {race.next(), &race, call, compressible, std::chrono::steady_clock::now()};
  }
  cell.calls_between_looks = std::clamp<std::uint64_t>(
      time_between_looks / race.typical(race.next()), 1, most_calls_between_looks);
  cell.calls_to_skip = cell.calls_between_looks - 1;
  return {race.next()};
}

Learner::Turn Learner::begin(const Call& call, bool native_allowed, int root,
                             const Senses& senses) {
  Cell& cell = cell_for(call, native_allowed, root);
  if (cell.calls_to_skip > 0) {
    --cell.calls_to_skip;
    return {cell.races.at(cell.compressible ? 1 : 0).next()};
  }
  // This also lines the ranks up, so that a trial does not time their waiting for each other.
  std::int64_t compressible = senses.data_compressible() ? 1 : 0;
  senses.agree_on_maximum({&compressible, 1});
  return look(cell, call, compressible != 0);
}

void Learner::finish(const Turn& turn, const Senses& senses) {
  if (turn.race == nullptr) return;
  std::int64_t time = Race::Duration(std::chrono::steady_clock::now() - turn.start).count();
  senses.agree_on_maximum({&time, 1});
  turn.race->record(Race::Duration(time));
  Runtime::get().count_trial();
  if (turn.race->settled()) Runtime::get().journal().learn(lesson_of(turn));
}

bool Learner::skip_uneven(bool large) {
  if (uneven_to_skip_ == 0) return false;
  --uneven_to_skip_;
  uneven_missed_ = uneven_missed_ || large;
  return true;
}

Learner::Turn Learner::begin_uneven(Call own, const std::function<bool(std::uint64_t)>& raced,
                                    const Senses& senses) {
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
  Cell& cell = cell_for(own, true, 0);
  const Turn turn = look(cell, own, facts[2] != 0);
  uneven_gap_ = 1;
  uneven_to_skip_ = std::exchange(cell.calls_to_skip, 0);
  if (turn.race == nullptr) {
    uneven_winner_ = turn.path;
    uneven_winner_bytes_ = own.bytes;
  }
  return turn;
}

Path Learner::uneven_path(std::uint64_t bytes) const {
  return bytes / 2 <= uneven_winner_bytes_ ? uneven_winner_ : Path::compressed;
}

}  // namespace venturi
