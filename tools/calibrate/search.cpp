#include "tools/calibrate/search.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace venturi::calibrate {
namespace {

/// A smaller share of the run is not worth an error.
constexpr double smallest_gain = 0.02;
/// One disturbed run can feign a smaller gain, so such a gain must show twice.
constexpr double clear_gain = 0.25;
constexpr double nearly_all = 0.97;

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
      return ++lossless_runs_ == 1 ? begin_kind(0) : confirm();
    case Purpose::search:
      return narrow(trial.powers.at(kind_).value(), outcome);
    case Purpose::confirm:
    case Purpose::stored:
      return judge(outcome);
  }
}

std::optional<int> Search::with_margin(std::size_t kind, int passed) const {
  const Prospect& prospect = options_.prospects.at(kind);
  if (passed - 1 < tightest_useful(prospect)) return std::nullopt;
  return tightest_like(prospect, passed - 1);
}

void Search::begin_kind(std::size_t kind) {
  const auto is_open = [](const Prospect& p) { return tightest_useful(p) < loosest_power; };
  const std::vector<Prospect>& prospects = options_.prospects;
  const auto open = std::find_if(prospects.begin() + long(kind), prospects.end(), is_open);
  const int for_confirming = options_.runs > 2 * fewest_runs ? 2 : 1;
  const int runs = runs_left_ - for_confirming;
  if (open == prospects.end() || runs <= 0) return confirm();

  kind_ = std::size_t(open - prospects.begin());
  const int later = int(std::count_if(open + 1, prospects.end(), is_open));
  kind_runs_left_ = std::max(runs - 2 * later, (runs + later) / (later + 1));
  // A bound is tried one power looser than it would be kept.
  passed_ = tightest_useful(*open);
  failed_ = tightest_like(*open, loosest_power - 1) + 2;
  try_power(options_.first_power);
}

void Search::try_power(int power) {
  --kind_runs_left_;
  next_ = {Purpose::search, powers_, kind_};
  next_->powers.at(kind_) = std::clamp(power, passed_ + 1, failed_ - 1);
}

void Search::narrow(int power, const Outcome& outcome) {
  if (outcome.kept_answer && !outcome.bound_applied) return begin_kind(kind_ + 1);
  (outcome.kept_answer ? passed_ : failed_) = power;
  powers_.at(kind_) = with_margin(kind_, passed_);
  if (failed_ - passed_ == 1 || kind_runs_left_ == 0) return begin_kind(kind_ + 1);

  // A deviation tends to follow the bound. Where it gives no hint, halve what is open.
  const double tolerances = outcome.tolerances.value_or(0);
  const bool hints = std::isnormal(tolerances) && (tolerances <= 1) == outcome.kept_answer;
  if (hints) return try_power(power - int(std::ceil(std::log10(tolerances))));
  try_power(passed_ + (failed_ - passed_) / 2);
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
  for (std::size_t kind = 0; kind < powers_.size(); ++kind) {
    if (const auto power = powers_[kind]) powers_[kind] = with_margin(kind, *power);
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
