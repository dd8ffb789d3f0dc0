#include "shim/runtime/runtime.h"

#include <algorithm>

#include "shim/comm/communicator.h"
#include "shim/comm/link_speed.h"
#include "shim/loader/first_rank.h"
#include "shim/log.h"
#include "shim/runtime/idle_notes.h"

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
  const Configuration& configuration = *runtime->configuration_;
  note_what_was_idle(configuration, runtime->job_, runtime->said_rebuilt_);
  runtime->recorder_.publish(*runtime->job_.node_map(),
                             configuration.bound_uses.site_reports(configuration.settings.policy));
}

Runtime::Runtime(const Settings& settings, Recorder::Clock::time_point start)
    : recorder_(settings, job_.comm(), start) {
  map_nodes(settings);
  said_rebuilt_ = note_rebuilt_module(*configuration_, job_);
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
