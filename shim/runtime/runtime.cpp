#include "shim/runtime/runtime.h"

#include <fmt/format.h>

#include <algorithm>

#include "config/text.h"
#include "shim/comm/attribute.h"
#include "shim/loader/first_rank.h"
#include "shim/log.h"
#include "shim/collectives/blocking/state.h"

namespace venturi {

Runtime& Runtime::start(const Settings& settings, Recorder::Clock::time_point start) {
  running_ = new Runtime(settings, start);
  return *running();
}

void Runtime::stop() {
  forwards_all_ = true;
  const std::unique_ptr<Runtime> runtime(running_.exchange(nullptr));
  runtime->note_idle_policy();
  runtime->recorder_.publish(*runtime->job_.node_map());
}

void Runtime::note_idle_policy() const noexcept {
  const Settings& settings = configuration_->settings;
  const std::vector<Rule>& rules = settings.policy.rules;
  // Calls that stay native are not traced to their rule. All ranks have the same rules.
  const auto takes_calls = [](const Rule& rule) {
    return !rule.built_in && !rule.is_native() && !rule.only_lists_sizes();
  };
  if (settings.mode == Mode::off || settings.policy_path.empty() ||
      std::ranges::none_of(rules, takes_calls)) {
    return;
  }
  // Only some ranks may have made a call that matches.
  const int here = configuration_->own_rule_matched ? 1 : 0;
  int anywhere = 0;
  if (PMPI_Reduce(&here, &anywhere, 1, MPI_INT, MPI_MAX, 0, job_.comm()) != MPI_SUCCESS ||
      job_.world().rank != 0 || anywhere != 0) {
    return;
  }
  const bool has_native_rule = std::ranges::any_of(rules, &Rule::is_native);
  say(fmt::format("the policy {} matched no call of this job{}; {}",
                  printable(settings.policy_path),
                  has_native_rule ? ", except perhaps with its native rules" : "",
                  job_.node_map()->nodes == 1 ? "all ranks were on one node"
                                              : "--log info shows the calls, and why"));
}

Runtime::Runtime(const Settings& settings, Recorder::Clock::time_point start)
    : recorder_(settings, job_.comm(), start) {
  map_nodes(settings);
}

void Runtime::map_nodes(Settings settings) {
  job_.map_nodes(settings.mode == Mode::on || settings.mode == Mode::verify,
                 settings.ranks_as_nodes, settings.network);
  configure(std::move(settings));
}

void Runtime::configure(Settings settings) {
  configuration_ = std::make_shared<const Configuration>(std::move(settings), job_.world().size,
                                                         job_.node_map()->nodes);
  Attribute<RouteCache>::erase(MPI_COMM_WORLD);
  // With sends taken, a collective also completes the receives that the program has freed.
  forwards_all_ = configuration_->accelerates_nothing() && !recorder_.recording() &&
                  !takes(configuration_->settings.policy, Form::send);
}

void Runtime::count_call(const Outcome& outcome) {
  const std::lock_guard lock(mutex_);
  ++traffic_.accelerated_calls;
  traffic_.raw_bytes += outcome.tally.raw_bytes;
  traffic_.wire_bytes += outcome.tally.wire_bytes;
  traffic_.received_bytes += outcome.tally.received_bytes;
  traffic_.shared_bytes += outcome.tally.shared_bytes;
  traffic_.last_algorithm = outcome.algorithm;
}

void Runtime::count_trial() {
  const std::lock_guard lock(mutex_);
  ++traffic_.trials;
}

Traffic Runtime::traffic() {
  const std::lock_guard lock(mutex_);
  return traffic_;
}

void note_missing_init() noexcept {
  static std::atomic_flag noted;
  if (noted.test() || noted.test_and_set() || !is_first_rank()) return;
  write_lines(
      "venturi: this program started MPI with Sessions, or its MPI_Init did not reach the library; "
      "calls before MPI_Init go to the MPI unchanged, and there is no report of them\n");
}

}  // namespace venturi
