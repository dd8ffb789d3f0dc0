#include "shim/comm/channel.h"

#include <algorithm>

#include "shim/comm/agreement.h"

namespace venturi {
namespace {

bool is_whole_job(const NodeMap& map, std::span<const Endpoint> endpoints) {
  return endpoints.size() == map.labels.size() &&
         std::ranges::is_sorted(endpoints, {}, &Endpoint::job_rank);
}

Planner planner_for(const NodeMap& map, const Membership& user, std::span<const Endpoint> endpoints,
                    int first_local, int first_peer) {
  const int rank = first_local + user.rank;
  if (!user.inter && map.nodes > 1 && is_whole_job(map, endpoints)) {
    return {map.world, std::nullopt, rank, map.network};
  }
  std::vector<int> labels;
  labels.reserve(endpoints.size());
  for (const Endpoint endpoint : endpoints) labels.push_back(map.labels[endpoint.job_rank]);
  // Whoever asks for our schedules on a single node wants the codecs, which work between nodes.
  const bool one_node = std::ranges::count(labels, labels.front()) == std::ssize(labels);
  const auto group = [&](int first, int size) {
    return one_node ? Group::flat(size, first)
                    : Group(std::span(labels).subspan(first, size), first);
  };
  return {group(first_local, user.size),
          user.inter ? std::optional(group(first_peer, user.peers)) : std::nullopt, rank,
          map.network};
}

}  // namespace

Channel::Channel(const Job& job, const Membership& user, std::span<const Endpoint> endpoints,
                 int first_local, TagSpace tags, std::shared_ptr<ScratchReservation> scratch)
    : node_map_(job.node_map()),
      scratch_(std::move(scratch)),
      rank_(first_local + user.rank),
      first_local_(first_local),
      first_peer_(user.inter && first_local == 0 ? user.size : 0),
      transport_(job.comm(), endpoints, rank_, std::move(tags)),
      planner_(planner_for(*node_map_, user, endpoints, first_local_, first_peer_)) {}

void Channel::agree_on_maximum(const Group* team, std::span<std::int64_t> values) {
  Agreement(transport_, team, values).wait();
}

void Channel::agree_on_union(std::span<std::int64_t> values) {
  Agreement(transport_, nullptr, values, Agreement::Merge::bitwise_or).wait();
}

}  // namespace venturi
