#include "config/routing/learner.h"

#include <algorithm>
#include <utility>

#include "compress/float_environment.h"

namespace venturi {
namespace {

/// The longer the data has been of one kind, the less likely it is to change soon.
std::uint64_t calls_between_samples(const RaceTimes& times, Race::Duration call_time,
                                    std::uint64_t steady_calls) {
  const std::uint64_t least = std::max<std::uint64_t>(times.between_samples / call_time, 1);
  return std::min(std::clamp(steady_calls / 2, least, 32 * least), longest_epoch);
}

RaceHistory::Key history_key(const Learner::Cell& cell) {
  const Call& call = cell.model;
  return {cell.kind, size_class(call.bytes), cell.compressible, call.form, call.inter, call.ranks,
          call.nodes};
}

}  // namespace

Race::Verdict RaceHistory::find(const Key& key) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = verdicts_.find(key); found != verdicts_.end()) return found->second;
  constexpr std::uint64_t calls_on_trust = 32;
  for (const int classes_up : {-1, 1, -2, 2}) {
    Key similar = key;
    similar.size_class += classes_up;
    const auto found = verdicts_.find(similar);
    if (found == verdicts_.end() || !found->second.is_clear) continue;
    const Race::Verdict& its = found->second;
    return {its.winner, std::max(its.call_time * 4 / (1 << (2 + classes_up)), Race::Duration(1)),
            calls_on_trust};
  }
  return {};
}

void RaceHistory::keep(const Key& key, const Race::Verdict& verdict) {
  constexpr std::size_t most_verdicts = 4096;
  const std::lock_guard lock(mutex_);
  // One that has run out is kept too, so that this size is raced and does not borrow again.
  if (verdicts_.size() == most_verdicts) verdicts_.clear();
  verdicts_[key] = verdict;
}

/// Any rank's verdict will do. Where they differ native wins, as it does a tie.
void Learner::Cell::inherit(Team& team) {
  if (history == nullptr || std::exchange(history_asked.at(compressible ? 1 : 0), true)) return;
  const Race::Verdict own = history->find(history_key(*this));
  std::array<std::int64_t, 3> agreed{std::int64_t(own.winner), own.call_time.count(),
                                     std::int64_t(own.calls_left)};
  team.agree_on_maximum(agreed);
  const auto [winner, call_time, calls_left] = agreed;
  if (calls_left > 0) {
    race().adopt({Path(winner), Race::Duration(call_time), std::uint64_t(calls_left)});
  }
}

void Learner::Cell::pass_on() const {
  if (history != nullptr) history->keep(history_key(*this), race().verdict());
}

Learner::Turn Learner::Cell::next_trial_call(std::uint64_t bytes) {
  --trial_calls_left;
  trial_bytes += bytes;
  return {race().next(), this};
}

Learner::Cell& Learner::cell_for(Kind kind, std::uint64_t bytes) {
  return cells_.try_emplace({kind, size_class(bytes)}, kind, times_, history_).first->second;
}

Learner::Turn Learner::begin(Kind kind, const Call& call, Team& team) {
  Cell& cell = cell_for(kind, call.bytes);
  if (cell.trial_calls_left > 0) return cell.next_trial_call(call.bytes);
  if (!cell.epoch.due()) return {cell.race().next(), nullptr, cell.epoch.calls_left() + 1, &cell};
  // This also lines the ranks up, so that a trial does not time their waiting for each other.
  std::int64_t compressible = team.data_compressible() ? 1 : 0;
  team.agree_on_maximum({&compressible, 1});
  const Turn turn = begin_sampled(kind, call, compressible != 0, team);
  cell.epoch.begin(turn.calls_to_next_sample);
  return turn;
}

bool Learner::repeat_native(Cell& cell) {
  return cell.trial_calls_left == 0 && cell.race().next() == Path::native && !cell.epoch.due();
}

bool Learner::repeat_native(Kind kind, std::uint64_t bytes) {
  const auto found = cells_.find({kind, size_class(bytes)});
  return found != cells_.end() && repeat_native(found->second);
}

std::optional<Learner::Turn> Learner::continue_trial(Kind kind, std::uint64_t own_bytes) {
  for (auto entry = cells_.lower_bound({kind, 0});
       entry != cells_.end() && entry->first.first == kind; ++entry) {
    if (entry->second.trial_calls_left > 0) return entry->second.next_trial_call(own_bytes);
  }
  return std::nullopt;
}

Learner::Turn Learner::begin_sampled(Kind kind, const Call& call, bool compressible, Team& team) {
  Cell& cell = cell_for(kind, call.bytes);
  const bool steady = std::exchange(cell.compressible, compressible) == compressible;
  cell.steady_calls = steady ? cell.steady_calls + cell.calls_between_samples : 0;
  Race& race = cell.race();
  if (cell.model.bytes == 0) cell.model = call;
  cell.inherit(team);
  if (race.settled()) {
    race.rest(cell.calls_between_samples);
    cell.pass_on();
  }
  if (!race.settled()) {
    cell.calls_between_samples = cell.trial_calls_left = race.calls_per_trial();
    cell.trial_bytes = 0;
    cell.trial_time = {};
    return cell.next_trial_call(call.bytes);
  }
  cell.calls_between_samples = staggered(
      calls_between_samples(times_, race.typical(race.next()), cell.steady_calls), cell.samples++);
  return {race.next(), nullptr, cell.calls_between_samples, &cell};
}

void Learner::sample_again_after(const Turn& turn, std::uint64_t calls) {
  if (turn.settled != nullptr) turn.settled->calls_between_samples = calls;
}

std::optional<Path> Learner::winner(Kind kind, std::uint64_t bytes) const {
  // A call's smaller edges were timed with its largest. Failing that, the next class below will do.
  std::optional<Path> path;
  const int own_class = size_class(bytes);
  for (auto entry = cells_.lower_bound({kind, own_class - 1});
       entry != cells_.end() && entry->first.first == kind; ++entry) {
    const Race& race = entry->second.race();
    if (!race.settled()) continue;
    path = race.next();
    if (entry->first.second >= own_class) break;
  }
  return path;
}

std::optional<RaceResult> Learner::finish(const Turn& turn, Race::Duration time, Team& team,
                                          const Tally& sent) {
  Cell& cell = *turn.trial;
  cell.trial_time += time;
  if (cell.trial_calls_left > 0) return std::nullopt;
  // The ranks of an Allgatherv with room in its counts see different sizes.
  std::array<std::int64_t, 6> slowest{cell.trial_time.count(),
                                      static_cast<std::int64_t>(cell.trial_bytes),
                                      static_cast<std::int64_t>(cell.model.bytes),
                                      static_cast<std::int64_t>(sent.raw_bytes),
                                      static_cast<std::int64_t>(sent.wire_bytes),
                                      sent.codec_time.count()};
  team.agree_on_maximum(slowest);
  // Sizes in a class differ by up to a factor of two, and each path may meet only one of them.
  constexpr std::int64_t unit = 1024;
  Race& race = cell.race();
  const auto [trial_time, trial_bytes, model_bytes, raw_bytes, wire_bytes, codec_time] = slowest;
  race.record(Race::Duration(trial_time * unit /
                             (trial_bytes * unit / (model_bytes * race.calls_per_trial()))),
              {raw_bytes, wire_bytes, 100 * codec_time / std::max<std::int64_t>(trial_time, 1)});
  if (!race.settled()) return std::nullopt;
  cell.pass_on();

  const FloatEnvironment standard;
  const auto seconds = [&](Path path) {
    return std::chrono::duration<double>(race.typical(path)).count();
  };
  return RaceResult{cell.model,         cell.compressible,         seconds(Path::native),
                    seconds(Path::raw), seconds(Path::compressed), race.next()};
}

}  // namespace venturi
