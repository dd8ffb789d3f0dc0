#include "shim/collectives/blocking/state.h"

#include <algorithm>

namespace venturi {
namespace {

/// Set-up and the first trials cost about as much as a few small collectives. A policy that takes
/// calls smaller than the built-in rules do gets its set-up sooner, and one without a threshold at
/// once.
std::uint64_t bytes_that_repay(std::uint64_t floor, int ranks) {
  constexpr std::uint64_t usual_floor = 64 << 10;
  const std::uint64_t usual = std::max<std::uint64_t>(8 * usual_floor, 128 * std::uint64_t(ranks));
  return floor == 1 ? 0 : usual * std::min(floor, usual_floor) / usual_floor;
}

}  // namespace

RouteCache::RouteCache(const Job& job, const Membership& user,
                       std::shared_ptr<const Configuration> configuration)
    : configuration_(std::move(configuration)),
      context_(job, user),
      learner_(job.network().race, &configuration_->history) {}

RouteCache::Unsized& RouteCache::unsized(Collective collective) {
  std::unique_ptr<Unsized>& state = unsized_.at(std::size_t(collective));
  if (!state) {
    state = std::make_unique<Unsized>(floor(collective));
    state->on_device = context_.any_device_driver();
    if (floor(collective) == 1) state->probe.watch(1);
  }
  return *state;
}

std::uint64_t RouteCache::floor(Collective collective) {
  std::uint64_t& floor = floors_.at(std::size_t(collective));
  if (floor == 0) {
    const Membership& user = context_.user();
    const auto ranks = std::uint64_t(user.all_ranks());
    const auto nodes = std::uint64_t(context_.nodes().value_or(0));
    floor = configuration_->floor(collective, user.inter, {ranks, ranks},
                                  nodes > 0 ? Range{nodes, nodes} : Range{1, ranks});
  }
  return floor;
}

bool RouteCache::may_set_up() {
  if (context_.channel() != nullptr) return false;
  if (context_.foreign()) why_no_channel_ = Reason::foreign_communicator;
  return !context_.foreign() && !(settings().mode == Mode::observe && context_.nodes());
}

void RouteCache::carry(Collective collective, std::uint64_t bytes) {
  if (may_set_up()) set_up_if_repaid(collective, carried_bytes_ += bytes);
}

void RouteCache::carry_unsized(Collective collective, std::uint64_t bytes) {
  if (!may_set_up()) return;
  Unsized& state = unsized(collective);
  if (bytes >= floor(collective)) state.carried_bytes += bytes;
  if (!state.probe.due(false)) return;
  const auto carried =
      std::uint64_t(context_.maximum_of(collective, std::int64_t(state.carried_bytes)));
  state.probe.back_off(floor(collective) == 1 ? 1 : longest_gap);
  if (carried > 0) set_up_if_repaid(collective, carried);
  if (context_.channel() != nullptr) unsized(collective).probe.watch(1);
}

void RouteCache::set_up_if_repaid(Collective collective, std::uint64_t carried_bytes) {
  if (carried_bytes < std::max(bytes_that_repay(floor(collective), context_.user().all_ranks()),
                               2 * bytes_at_failure_)) {
    return;
  }
  context_.set_up(collective, settings().mode != Mode::observe);
  floors_ = {};
  if (std::all_of(collectives.begin(), collectives.end(),
                  [this](Collective c) { return floor(c) == Configuration::never; })) {
    context_.close_channel();
  }
  bytes_at_failure_ = carried_bytes;
  why_no_channel_ = Reason::no_resources;
  // What they have counted so far was for the set-up.
  if (context_.channel() != nullptr) unsized_ = {};
}

}  // namespace venturi
