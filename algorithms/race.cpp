#include "algorithms/race.h"

#include <algorithm>

namespace venturi {
namespace {

// Native before raw: where compression beats native by far, raw need not be tried.
constexpr std::array<Path, 3> trial_order{Path::compressed, Path::native, Path::raw};

constexpr Race::Duration::rep longest_streak = 8;

// The winner runs this many times as long as the race took before it is held again.
constexpr std::uint64_t rest_factor = 400;

}  // namespace

Race::Race(bool with_compression, bool with_native, const RaceTimes& times)
    : with_compression_(with_compression),
      with_native_(with_native),
      times_(times),
      next_(with_compression ? Path::compressed : Path::raw) {
  runner(Path::compressed).running = with_compression;
  runner(Path::raw).running = true;
  runner(Path::native).running = with_native;
}

Race::Duration Race::typical(Path path) const {
  const Runner& entry = runners_.at(static_cast<std::size_t>(path));
  return entry.times.at(std::max(entry.trials - 1, 0) / 2);
}

void Race::record(Duration time) {
  Runner& ran = runner(next_);
  ran.times.at(ran.trials++) = std::max(time / calls_per_trial(), Duration{1});
  for (int i = ran.trials - 1; i > 0 && ran.times.at(i) < ran.times.at(i - 1); --i) {
    std::swap(ran.times.at(i), ran.times.at(i - 1));
  }
  spent_ += time;
  drop_clear_losers();

  int running = 0;
  int fewest_trials = most_trials;
  for (const Path path : trial_order) {
    if (!runner(path).running) continue;
    ++running;
    if (runner(path).trials < fewest_trials) {
      fewest_trials = runner(path).trials;
      next_ = path;
    }
  }
  if (running == 1 || fewest_trials == most_trials) conclude();
}

// A trial of another path would lose what compression saves on the wire. If the wire is not what
// takes the time, each call loses instead what its codec and our schedule cost. So the trials wait
// for as many calls as make those two risks equal.
void Race::record(Duration time, Compression seen) {
  constexpr std::int64_t most_calls = 16;
  constexpr std::int64_t least_percent_at_risk = 12;
  const bool is_first = !is_repeated_ && spent_ == Duration{} && next_ == Path::compressed;
  if (!is_first || seen.raw_bytes < 256 << 10) return record(time);
  // The codec overlaps the wire, so the wire had time to spare only if the codec took over half.
  const std::int64_t percent_on_wire =
      std::min<std::int64_t>(2 * (100 - seen.percent_in_codec), 100);
  const std::int64_t percent_saved = percent_on_wire * seen.raw_bytes / seen.wire_bytes - 100;
  if (time * (100 + percent_saved) / 100 < times_.streak) return record(time);
  const std::int64_t calls = percent_saved / std::max(seen.percent_in_codec, least_percent_at_risk);
  if (calls < 2) return record(time);
  adopt({next_, time, std::uint64_t(std::min(calls, most_calls))});
}

bool Race::is_won_clearly() const {
  const auto is_far_behind = [this](Path path) { return typical(path) > typical(next_) * 3 / 2; };
  if (next_ != Path::native) return is_far_behind(Path::native);
  return is_far_behind(Path::raw) && (!with_compression_ || is_far_behind(Path::compressed));
}

void Race::drop_clear_losers() {
  Duration best = Duration::max();
  // What the leader has reached twice, and so not by luck.
  Duration proven = Duration::max();
  for (const Runner& entry : runners_) {
    if (entry.running && entry.trials > 0) best = std::min(best, entry.times[0]);
    if (entry.running && entry.trials > 1) proven = std::min(proven, entry.times[1]);
  }
  for (Runner& entry : runners_) {
    const Duration time = entry.times.front();
    const bool warm = entry.trials > 1 || time - best > times_.warm_up;
    const bool far_behind = entry.trials > 0 && warm && time > best * 4 / 3;
    // Further trials would cost more than a program of few calls can spare.
    const bool always_behind =
        entry.trials > 1 && time > proven && (time - proven) * entry.trials > proven / 6;
    if (far_behind || always_behind) entry.running = false;
  }
  const bool native_lost = with_native_ && !runner(Path::native).running;
  if (native_lost && runner(Path::compressed).running && runner(Path::raw).trials == 0 &&
      typical(Path::native) > best * 3 / 2) {
    runner(Path::raw).running = false;
  }
}

void Race::conclude() {
  Duration best = Duration::max();
  for (const Path path : trial_order) {
    // A tie goes to native, which cannot be slower than itself. Short calls are timed less well.
    const int percent = typical(path) < times_.short_call ? 90 : 95;
    const Duration time = path == Path::native ? typical(path) * percent / 100 : typical(path);
    if (runner(path).running && time < best) {
      best = time;
      next_ = path;
    }
  }
  if (needs_final()) return begin_final();
  settled_ = true;
  is_clear_ = is_won_clearly();
  calls_to_rest_ = rest_factor * (spent_ / std::max(best, Duration{1}) + 1);
}

/// The best of a few noisy times is too good, so a narrow win over native must be won twice.
bool Race::needs_final() const {
  if (!with_native_ || next_ == Path::native || calls_per_final_trial_ > 0) return false;
  const Duration winner = typical(next_);
  return typical(Path::native) < (2 * winner <= times_.streak ? 2 * winner : winner * 4 / 3);
}

void Race::begin_final() {
  calls_per_final_trial_ = static_cast<int>(
      std::clamp<Duration::rep>(times_.streak / typical(next_), 1, longest_streak));
  for (Runner& entry : runners_) entry.running = false;
  runner(next_) = runner(Path::native) = {.running = true};
}

void Race::adopt(const Verdict& verdict) {
  runners_ = {};
  runner(verdict.winner) = {true, 1, {verdict.call_time}};
  next_ = verdict.winner;
  settled_ = true;
  is_clear_ = verdict.is_clear;
  calls_to_rest_ = verdict.calls_left;
}

void Race::rest(std::uint64_t calls) {
  if (calls < calls_to_rest_) {
    calls_to_rest_ -= calls;
  } else {
    *this = Race(with_compression_, with_native_, times_);
    is_repeated_ = true;
  }
}

}  // namespace venturi
