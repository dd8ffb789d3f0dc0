// The job's settings, with what can be worked out from them once.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>

#include "config/report/bound_uses.h"
#include "config/routing/learner.h"
#include "config/routing/router.h"
#include "config/settings.h"
#include "shim/comm/job.h"
#include "shim/runtime/outcome.h"
#include "shim/sites/site_finder.h"

namespace venturi {

struct Configuration {
  Configuration(Settings job_settings, const Job& job, MeasuredLink link)
      : settings(std::move(job_settings)),
        router(std::make_shared<Router>(settings.policy, settings.mode, job.network(), link)) {
    const Range ranks{1, std::uint64_t(job.world().size)};
    const Range nodes{1, std::uint64_t(job.node_map()->nodes)};
    for (const Form form : {Form::blocking, Form::nonblocking}) {
      for (const Collective collective : collectives) {
        job_floors.at(std::size_t(form)).at(std::size_t(collective)) = {
            router->floor(form, collective, false, ranks, nodes),
            router->floor(form, collective, true, ranks, nodes)};
      }
    }
  }

  /// No smaller call is accelerated on any communicator of the job.
  [[nodiscard]] std::uint64_t job_floor(Form form, Collective collective, bool inter) const {
    return job_floors[std::size_t(form)][std::size_t(collective)][inter ? 1 : 0];
  }

  [[nodiscard]] bool accelerates_no_blocking_call() const {
    return std::ranges::all_of(job_floors[std::size_t(Form::blocking)], [](auto floors) {
      return floors[0] == Router::never && floors[1] == Router::never;
    });
  }

  /// `rule` is that of a `Decision`.
  void note_match(int rule) const {
    // The policy file's rules come first.
    if (rule != Decision::no_rule && rule < own_rules) {
      own_rule_matched.store(true, std::memory_order_relaxed);
    }
  }

  /// After a call that `rule` took, in which this rank had that allowance.
  void count_bound_use(int rule, const Allowance& allowance, const Outcome& outcome) const {
    if (!outcome.bound_use) return;
    bound_uses.count(rule, allowance.site, *outcome.bound_use, outcome.tally.raw_bytes,
                     outcome.tally.wire_bytes);
  }

  /// By form, by collective, and for intra- and inter-communicators.
  std::array<std::array<std::array<std::uint64_t, 2>, collectives.size()>, 2> job_floors{};
  Settings settings;
  std::shared_ptr<const Router> router;
  std::ptrdiff_t own_rules = std::ranges::count(settings.policy.rules, false, &Rule::built_in);
  /// What has been learnt under these settings.
  mutable RaceHistory history;
  mutable SiteFinder sites{settings.policy};
  mutable BoundUses bound_uses{settings.policy};
  /// Whether a rule of the policy file has matched a call of this rank.
  mutable std::atomic<bool> own_rule_matched = false;
};

}  // namespace venturi
