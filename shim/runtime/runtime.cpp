#include "shim/runtime/runtime.h"

#include <fmt/format.h>

#include <algorithm>

#include "config/text.h"
#include "shim/comm/communicator.h"
#include "shim/comm/link_speed.h"
#include "shim/loader/first_rank.h"
#include "shim/log.h"

namespace venturi {
namespace {

/// Blocking calls are raced instead.
bool needs_link_speed(const Settings& settings) {
  return settings.mode == Mode::on &&
         std::ranges::any_of(settings.policy.rules, [](const Rule& rule) {
           return !rule.is_native() &&
                  (rule.match.forms.has(Form::nonblocking) ||
                   (rule.match.forms.has(Form::send) && !rule.action.reproducible));
         });
}

}  // namespace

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
  link_.reset();
  configure(std::move(settings));
}

void Runtime::configure(Settings settings) {
  if (!link_ && needs_link_speed(settings)) link_ = measure_link(job_);
  const MeasuredLink link =
      settings.mode == Mode::on ? link_.value_or(MeasuredLink()) : MeasuredLink();
  configuration_ = std::make_shared<const Configuration>(std::move(settings), job_, link);
  if (Communicator* const world = Communicator::find(MPI_COMM_WORLD)) {
    world->forget_state(Form::blocking);
  }
  // With sends taken, a collective also completes the receives that the program has freed.
  forwards_all_ = configuration_->accelerates_no_blocking_call() && !recorder_.recording() &&
                  !takes(configuration_->settings.policy, Form::send);
}

void Runtime::assume_link(MeasuredLink link) {
  link_ = link;
  configure(configuration_->settings);
}

void note_missing_init() noexcept {
  static std::atomic_flag noted;
  if (noted.test() || noted.test_and_set() || !is_first_rank()) return;
  write_lines(
      "venturi: this program started MPI with Sessions, or its MPI_Init did not reach the library; "
      "calls before MPI_Init go to the MPI unchanged, and there is no report of them\n");
}

}  // namespace venturi
