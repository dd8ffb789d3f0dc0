#include "shim/select/runtime.h"

#include "shim/comm/attribute.h"
#include "shim/loader/first_rank.h"
#include "shim/log.h"
#include "shim/select/route_cache.h"

namespace venturi {

Runtime& Runtime::start(const Settings& settings, Recorder::Clock::time_point start) {
  running_ = new Runtime(settings, start);
  return *running();
}

void Runtime::stop() {
  forwards_all_ = true;
  const std::unique_ptr<Runtime> runtime(running_.exchange(nullptr));
  runtime->recorder_.publish(*runtime->job_.node_map());
}

Runtime::Runtime(const Settings& settings, Recorder::Clock::time_point start)
    : recorder_(settings, job_.comm(), start) {
  map_nodes(settings);
}

void Runtime::map_nodes(Settings settings) {
  job_.map_nodes(settings.mode == Mode::on || settings.mode == Mode::verify,
                 settings.ranks_as_nodes);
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
      "its calls go to the MPI unchanged, and there is no report of them\n");
}

}  // namespace venturi
