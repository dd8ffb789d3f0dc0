// The job's settings, with what can be worked out from them once.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>

#include "config/settings.h"
#include "config/routing/learner.h"

namespace venturi {

struct Configuration {
  static constexpr std::uint64_t never = UINT64_MAX;

  Configuration(Settings job_settings, int ranks, int nodes) : settings(std::move(job_settings)) {
    for (const Collective collective : collectives) {
      for (const bool inter : {false, true}) {
        job_floors.at(std::size_t(collective)).at(inter ? 1 : 0) =
            floor(collective, inter, {1, std::uint64_t(ranks)}, {1, std::uint64_t(nodes)});
      }
    }
  }

  /// No smaller call is accelerated among such ranks and nodes. At least 1, as a call needs data.
  [[nodiscard]] std::uint64_t floor(Collective collective, bool inter, Range ranks,
                                    Range nodes) const {
    if (settings.mode == Mode::off) return never;
    return std::max<std::uint64_t>(
        smallest_accelerated(settings.policy, collective, inter, ranks, nodes), 1);
  }

  /// On any communicator of the job.
  [[nodiscard]] std::uint64_t job_floor(Collective collective, bool inter) const {
    return job_floors[std::size_t(collective)][inter ? 1 : 0];
  }

  [[nodiscard]] bool accelerates_nothing() const {
    return std::all_of(job_floors.begin(), job_floors.end(),
                       [](auto floors) { return floors[0] == never && floors[1] == never; });
  }

  /// `rule` is that of a `Decision`.
  void note_match(int rule) const {
    // The policy file's rules come first.
    if (rule != Decision::no_rule && rule < own_rules) {
      own_rule_matched.store(true, std::memory_order_relaxed);
    }
  }

  std::array<std::array<std::uint64_t, 2>, collectives.size()> job_floors{};
  Settings settings;
  std::ptrdiff_t own_rules = std::ranges::count(settings.policy.rules, false, &Rule::built_in);
  /// What has been learnt under these settings.
  mutable RaceHistory history;
  /// Whether a rule of the policy file has matched a call of this rank.
  mutable std::atomic<bool> own_rule_matched = false;
};

}  // namespace venturi
