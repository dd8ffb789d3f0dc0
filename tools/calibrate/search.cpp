#include "tools/calibrate/search.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

namespace venturi::calibrate {
namespace {

/// A smaller share of the run is not worth an error.
constexpr double smallest_gain = 0.02;
/// One disturbed run can feign a smaller gain, so such a gain must show twice.
constexpr double clear_gain = 0.25;

/// Above `loosest_power` if no bound is worth having.
int tightest_useful(const Prospect& prospect) {
  int power = tightest_power;
  while (power <= loosest_power && prospect.at(power) < smallest_gain) ++power;
  return power;
}

/// The tightest power that has nearly all the gain of `power`.
int tightest_like(const Prospect& prospect, int power) {
  const double enough = std::max(smallest_gain, nearly_all * prospect.at(power));
  while (power > tightest_power && prospect.at(power - 1) >= enough) --power;
  return power;
}

/// Closer than the factor of ten that lies between two bounds.
bool are_alike(std::optional<double> a, std::optional<double> b) {
  constexpr double factor = 3;
  return a && b && std::max(*a, *b) < factor * std::min(*a, *b);
}

bool any_bound(const Powers& powers) {
  return std::any_of(powers.begin(), powers.end(), [](auto power) { return power.has_value(); });
}

double spread(std::span<const double> seconds) {
  return seconds.empty() ? 0 : std::ranges::max(seconds) - std::ranges::min(seconds);
}

/// A disturbance only ever slows a run.
double fastest(std::span<const double> seconds) {
  return seconds.empty() ? HUGE_VAL : std::ranges::min(seconds);
}

}  // namespace

Search::Search(Options options)
    : options_(std::move(options)), runs_left_(options_.runs), powers_(options_.prospects.size()) {
  options_.wholes.resize(powers_.size());
  for (const std::size_t target : parts_of(std::nullopt)) {
    enqueue({target, options_.first_power, tightest_power});
  }
  next_ = {Purpose::lossless, powers_};
}

void Search::record(const Outcome& outcome) {
  const Trial trial = next_.value();
  next_.reset();
  --runs_left_;
  switch (trial.purpose) {
    case Purpose::lossless:
      if (!outcome.kept_answer) {
        conclusion_ = {Conclusion::Kind::lossless_fails};
        return;
      }
      (outcome.accelerated || options_.native_seconds.empty() ? lossless_seconds_
                                                              : options_.native_seconds)
          .push_back(outcome.seconds);
      return ++lossless_runs_ == 1 ? begin_target() : confirm();
    case Purpose::search:
      return narrow(trial.powers.at(trial.target).value(), outcome);
    case Purpose::confirm:
    case Purpose::stored:
      return judge(outcome);
  }
}

std::optional<int> Search::with_margin(std::size_t target, int passed) const {
  const Prospect& prospect = options_.prospects.at(target);
  if (passed - 1 < tightest_useful(prospect)) return std::nullopt;
  return tightest_like(prospect, passed - 1);
}

std::vector<std::size_t> Search::parts_of(std::optional<std::size_t> whole) const {
  std::vector<std::size_t> parts;
  for (std::size_t i = 0; i < options_.wholes.size(); ++i) {
    if (options_.wholes[i] == whole) parts.push_back(i);
  }
  return parts;
}

/// A bound is tried one power looser than it would be kept.
void Search::enqueue(Interval interval) {
  const auto prospect_of = [&](const Interval& i) { return options_.prospects.at(i.target); };
  const Prospect prospect = prospect_of(interval);
  const double at_hand = interval.has_passed ? prospect.at(interval.passed - 1) : 0;
  interval.passed = std::max(interval.passed, tightest_useful(prospect));
  interval.failed = tightest_like(prospect, loosest_power - 1) + 2;
  if (prospect.at(loosest_power - 1) - at_hand < smallest_gain) return;
  if (interval.failed - interval.passed < 2) return;
  const auto gains_less = [&](const Interval& i) {
    return prospect_of(i).most() < prospect.most();
  };
  waiting_.insert(std::ranges::find_if(waiting_, gains_less), interval);
}

void Search::begin_target() {
  if (waiting_.empty()) return confirm();
  current_ = waiting_.front();
  waiting_.erase(waiting_.begin());
  // To find any bound for a part matters more than a second confirming run.
  const bool is_urgent = options_.wholes[current_.target] && !current_.has_passed;
  const int runs = runs_left_ - (options_.runs > 2 * fewest_runs && !is_urgent ? 2 : 1);
  if (runs <= 0) return begin_target();

  int kept_for_later = 0;
  for (const Interval& later : waiting_) {
    const bool may_be_to_blame = options_.wholes[later.target] && !parts_of(later.target).empty();
    kept_for_later += may_be_to_blame ? 4 : 2;
  }
  const int later = int(waiting_.size());
  target_runs_left_ = std::max(runs - kept_for_later, (runs + later) / (later + 1));
  try_power(current_.first_power);
}

void Search::end_target() {
  const Interval& whole = current_;
  const Prospect& prospect = options_.prospects.at(whole.target);
  const int hoped = std::clamp(options_.first_power, tightest_power + 1, loosest_power);
  const bool disappoints =
      !whole.has_passed || prospect.at(hoped - 1) - prospect.at(whole.passed - 1) >= smallest_gain;
  if (whole.has_failed && disappoints) {
    for (const std::size_t target : parts_of(whole.target)) {
      Interval part{target, options_.first_power, tightest_power};
      if (whole.has_passed) {
        part = {.target = target,
                .first_power = whole.failed,
                .passed = whole.passed,
                .has_passed = true};
      } else if (whole.failed - whole.passed == 1) {
        part.whole_missed_by = whole.missed_by;
      }
      enqueue(part);
    }
  }
  begin_target();
}

void Search::try_power(int power) {
  --target_runs_left_;
  next_ = {Purpose::search, powers_, current_.target};
  next_->powers.at(current_.target) = std::clamp(power, current_.passed + 1, current_.failed - 1);
}

void Search::narrow(int power, const Outcome& outcome) {
  if (outcome.kept_answer && !outcome.bound_applied) return begin_target();
  // A deviation tends to follow the bound, and so hints at the power to try.
  std::optional<double> hint = outcome.tolerances;
  if (hint && (!std::isnormal(*hint) || (*hint <= 1) != outcome.kept_answer)) hint.reset();

  Interval& open = current_;
  const bool fails_as_before = !outcome.kept_answer && are_alike(hint, open.missed_by);
  if (outcome.kept_answer) {
    open.passed = power;
    open.has_passed = true;
    powers_.at(open.target) = with_margin(open.target, power);
  } else {
    // If it fails as its whole did under the tightest bound, it holds what bears no error at all.
    const bool is_to_blame = !open.has_passed && are_alike(hint, open.whole_missed_by);
    open.failed = is_to_blame ? open.passed + 1 : power;
    open.has_failed = true;
    open.missed_by = hint;
  }
  if (open.failed - open.passed == 1 || target_runs_left_ == 0) return end_target();

  if (outcome.kept_answer && options_.wholes[open.target]) {
    // The other parts add to a part's deviation, so that is no hint. And they need the runs more.
    if (power < options_.first_power && !open.has_failed) return try_power(options_.first_power);
    if (power >= options_.first_power && !waiting_.empty()) return end_target();
  }
  // The tightest bound tells in one run whether a part bears no error.
  if (!open.has_passed && (!hint || fails_as_before) && !parts_of(open.target).empty()) {
    return try_power(tightest_power);
  }
  if (hint) return try_power(power - int(std::ceil(std::log10(*hint))));
  try_power(open.passed + (open.failed - open.passed) / 2);
}

void Search::confirm() {
  if (runs_left_ == 0 || !any_bound(powers_)) return conclude();
  next_ = {Purpose::confirm, powers_};
}

void Search::judge(const Outcome& outcome) {
  if (outcome.kept_answer) {
    bounded_seconds_.push_back(outcome.seconds);
    return conclude();
  }
  bounded_seconds_.clear();
  for (std::size_t target = 0; target < powers_.size(); ++target) {
    if (const auto power = powers_[target]) powers_[target] = with_margin(target, *power);
  }
  confirm();
}

void Search::conclude() {
  const bool confirmed = !bounded_seconds_.empty();
  conclusion_ = {confirmed ? Conclusion::Kind::bounded : Conclusion::Kind::lossless,
                 confirmed ? powers_ : Powers(powers_.size())};
  if (options_.native_seconds.empty()) return;

  const double native = fastest(options_.native_seconds);
  const double lossless = fastest(lossless_seconds_);
  const double bounded = fastest(bounded_seconds_);
  const double noise = std::max({smallest_gain * native, spread(options_.native_seconds),
                                 spread(lossless_seconds_), spread(bounded_seconds_)});
  const double without_bound = std::min(native, lossless);
  const bool bound_gains = without_bound - bounded > noise;
  if (confirmed && !bound_gains) conclusion_.kind = Conclusion::Kind::bound_no_faster;
  if (!bound_gains && native - lossless <= noise) return;
  conclusion_.speedup = native / (bound_gains ? bounded : lossless);

  const double gain = bound_gains ? 1 - bounded / without_bound : 1 - lossless / native;
  if (gain >= clear_gain || runs_left_ == 0) return;
  if (lossless_runs_ == 1 && (!bound_gains || runs_left_ > 1)) {
    next_ = {Purpose::lossless, Powers(powers_.size())};
  } else if (bound_gains && bounded_seconds_.size() == 1) {
    next_ = {Purpose::confirm, powers_};
  }
}

}  // namespace venturi::calibrate
