#include "tools/bench/native_search.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "tools/bench/result.h"

namespace venturi::bench {
namespace {

constexpr double disqualified = std::numeric_limits<double>::infinity();
/// A first call may have to open connections. Only from this length on does that hardly matter.
constexpr double trusted_first_seconds = 0.1;
constexpr std::size_t max_finalists = 3;
constexpr double clear_loser_factor = 1.25;
constexpr int final_rounds = 3;
constexpr double clear_winner_factor = 1.05;

struct Entrant {
  std::size_t number = 0;
  double seconds = 0;
  std::vector<double> final_samples;
};

/// The few that are worth more samples, and entrant 0 in front of them.
std::vector<Entrant> choose_finalists(std::size_t entrants, const TimeEntrant& time) {
  std::vector<Entrant> all;
  all.reserve(entrants);
  for (std::size_t number = 0; number < entrants; ++number) {
    double seconds = time(number).value_or(disqualified);
    if (seconds < trusted_first_seconds) seconds = time(number).value_or(disqualified);
    all.push_back({.number = number, .seconds = seconds});
  }
  const double limit = clear_loser_factor * std::ranges::min(all, {}, &Entrant::seconds).seconds;
  std::ranges::stable_sort(all.begin() + 1, all.end(), {}, &Entrant::seconds);
  all.resize(std::min(all.size(), 1 + max_finalists));
  while (all.size() > 1 && all.back().seconds >= limit) all.pop_back();
  return all;
}

}  // namespace

std::size_t fastest_entrant(std::size_t entrants, const TimeEntrant& time) {
  if (entrants < 2) return 0;
  std::vector<Entrant> finalists = choose_finalists(entrants, time);
  if (finalists.size() < 2) return 0;
  for (int round = 0; round < final_rounds; ++round) {
    for (Entrant& entrant : finalists) {
      if (entrant.seconds == disqualified) continue;
      const std::optional<double> seconds = time(entrant.number);
      if (seconds) entrant.final_samples.push_back(*seconds);
      entrant.seconds = seconds ? median(entrant.final_samples) : disqualified;
    }
  }
  const Entrant& best = *std::ranges::min_element(finalists, {}, &Entrant::seconds);
  return best.seconds * clear_winner_factor < finalists.front().seconds ? best.number : 0;
}

}  // namespace venturi::bench
