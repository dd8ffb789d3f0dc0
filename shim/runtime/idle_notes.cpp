#include "shim/runtime/idle_notes.h"

#include <fmt/format.h>
#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "config/text.h"
#include "shim/comm/first_rank_where.h"
#include "shim/errors.h"
#include "shim/log.h"

namespace venturi {
namespace {

// All ranks have the same mode and rules, so they leave these functions at the same point.

bool applies_bounds(const Settings& settings) {
  return (settings.mode == Mode::on || settings.mode == Mode::verify) &&
         std::ranges::any_of(settings.policy.rules,
                             [](const Rule& rule) { return rule.action.bound.allows_loss(); });
}

/// Says so if no rule of the user's policy matched a call, and is then true on all ranks.
bool note_idle_policy(const Configuration& configuration, const Job& job) {
  const Settings& settings = configuration.settings;
  const std::vector<Rule>& rules = settings.policy.rules;
  // Calls that stay native are not traced to their rule.
  const auto takes_calls = [](const Rule& rule) {
    return !rule.built_in && !rule.is_native() && !rule.only_lists_sizes();
  };
  // Only some ranks may have made a call that matches.
  if (settings.mode == Mode::off || settings.policy_path.empty() ||
      std::ranges::none_of(rules, takes_calls) ||
      first_rank_where(configuration.own_rule_matched, job.comm())) {
    return false;
  }
  if (job.world().rank != 0) return true;
  const bool has_native_rule = std::ranges::any_of(rules, &Rule::is_native);
  say(fmt::format("the policy {} matched no call of this job{}; {}",
                  printable(settings.policy_path),
                  has_native_rule ? ", except perhaps with its native rules" : "",
                  job.node_map()->nodes == 1 ? "all ranks were on one node"
                                             : "--log info shows the calls, and why"));
  return true;
}

}  // namespace

bool note_rebuilt_module(const Configuration& configuration, const Job& job) {
  const Settings& settings = configuration.settings;
  if (!applies_bounds(settings) || std::ranges::all_of(settings.policy.rules, [](const Rule& rule) {
        return rule.sites.empty();
      })) {
    return false;
  }
  const std::optional<std::string> module = configuration.sites.rebuilt_module();
  const std::optional<int> speaker = first_rank_where(module.has_value(), job.comm());
  if (module && speaker == job.world().rank) {
    say(fmt::format(
        "{} is not the build in which the policy {} names its places, so calls from it are "
        "lossless. Run venturi calibrate again",
        *module, printable(settings.policy_path)));
  }
  return speaker.has_value();
}

void note_what_was_idle(const Configuration& configuration, const Job& job,
                        bool said_before) noexcept try {
  const Settings& settings = configuration.settings;
  // The module may have been loaded since MPI_Init.
  const bool said = said_before || note_idle_policy(configuration, job) ||
                    note_rebuilt_module(configuration, job);
  if (!applies_bounds(settings)) return;
  const std::span<std::uint64_t> sums = configuration.bound_uses.counters();
  const std::vector<std::uint64_t> own(sums.begin(), sums.end());
  check(
      PMPI_Reduce(own.data(), sums.data(), int(own.size()), MPI_UINT64_T, MPI_SUM, 0, job.comm()));
  if (said || job.world().rank != 0) return;
  const std::string note =
      configuration.bound_uses.idle_bound_note(settings.policy, job.node_map()->nodes > 1);
  if (!note.empty()) say(note);
} catch (const std::exception& error) {
  say(error.what());
}

}  // namespace venturi
