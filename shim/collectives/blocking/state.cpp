#include "shim/collectives/blocking/state.h"

#include <algorithm>

namespace venturi {
namespace {

/// Set-up costs an Allgather and the first trials, so we delay it until the communicator's large
/// calls total 512 KiB. A policy that takes smaller calls than the built-in rules do gets it
/// sooner, and one without a threshold at once.
std::uint64_t bytes_that_repay(std::uint64_t floor, int ranks) {
  constexpr std::uint64_t usual_floor = 64 << 10;
  const std::uint64_t usual = std::max<std::uint64_t>(8 * usual_floor, 128 * std::uint64_t(ranks));
  return floor == 1 ? 0 : usual * std::min(floor, usual_floor) / usual_floor;
}

}  // namespace

BlockingState::BlockingState(Communicator& communicator, const Job& job,
                             std::shared_ptr<const Configuration> configuration)
    : communicator_(communicator),
      job_(job),
      configuration_(std::move(configuration)),
      routes_(configuration_->router),
      channel_(communicator, job),
      learner_(job.network().race, &configuration_->history) {}

BlockingState::Unsized& BlockingState::unsized(const Invocation& call) {
  std::unique_ptr<Unsized>& state = unsized_.at(std::size_t(call.collective()));
  if (!state) {
    const std::uint64_t floor = routes_of(call).floor();
    // An Allgatherv between groups waits for all ranks anyway, and making its communicator has
    // cost far more than a comparison.
    const bool at_once = call.size_known_to() == SizeKnownTo::receivers;
    state = std::make_unique<Unsized>(floor, at_once ? 1 : first_comparison);
    state->on_device = channel_.any_device_driver();
    if (floor == 1) state->epoch.watch(1);
  }
  return *state;
}

bool BlockingState::may_set_up() {
  if (channel_.get() != nullptr) return false;
  if (communicator_.is_foreign()) why_no_channel_ = Reason::foreign_communicator;
  return !communicator_.is_foreign() &&
         !(settings().mode == Mode::observe && communicator_.nodes(job_, form));
}

void BlockingState::carry(const Invocation& call) {
  if (may_set_up()) set_up_if_repaid(call, carried_bytes_ += call.bytes);
}

void BlockingState::carry_unsized(const Invocation& call, std::uint64_t bytes) {
  if (!may_set_up()) return;
  Unsized& state = unsized(call);
  const std::uint64_t floor = routes_of(call).lowest_floor();
  if (bytes >= floor) state.carried_bytes += bytes;
  if (!state.epoch.due()) return;
  const auto carried =
      std::uint64_t(channel_.maximum_of(call.collective(), std::int64_t(state.carried_bytes)));
  state.epoch.back_off(floor == 1 ? 1 : longest_epoch);
  if (carried > 0) set_up_if_repaid(call, carried);
  if (channel_.get() != nullptr) unsized(call).epoch.watch(1);
}

void BlockingState::set_up_if_repaid(const Invocation& call, std::uint64_t carried_bytes) {
  const CallRoutes routes = routes_of(call);
  if (carried_bytes <
      std::max(bytes_that_repay(routes.floor(), call.user.all_ranks()), 2 * bytes_at_failure_)) {
    return;
  }
  channel_.set_up(call.collective(), settings().mode != Mode::observe);
  if (std::ranges::all_of(collectives,
                          [&](Collective c) { return routes.floor(c) == Router::never; })) {
    channel_.close();
  }
  bytes_at_failure_ = carried_bytes;
  why_no_channel_ = Reason::no_resources;
  // Restarts the counters, which so far only decided when to set up.
  if (channel_.get() != nullptr) unsized_ = {};
}

}  // namespace venturi
