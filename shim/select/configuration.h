// The job's settings, with what can be worked out from them once.
#pragma once

#include <algorithm>
#include <array>

#include "config/settings.h"
#include "shim/select/learner.h"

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

  std::array<std::array<std::uint64_t, 2>, collectives.size()> job_floors{};
  Settings settings;
  /// What has been learnt under these settings.
  mutable RaceHistory history;
};

}  // namespace venturi
