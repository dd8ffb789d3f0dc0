#include "shim/comm/channel.h"

#include <algorithm>
#include <functional>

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

int count_nodes(const NodeMap& map, std::span<const Endpoint> endpoints) {
  std::vector<bool> seen(map.labels.size());
  int nodes = 0;
  for (const Endpoint endpoint : endpoints) {
    auto node = seen[map.labels[endpoint.job_rank]];
    nodes += node ? 0 : 1;
    node = true;
  }
  return nodes;
}

Channel::Channel(const Job& job, const Membership& user, std::span<const Endpoint> endpoints,
                 int first_local, TagSpace tags, std::shared_ptr<ScratchReservation> scratch)
    : node_map_(job.node_map()),
      scratch_(std::move(scratch)),
      ranks_(user.all_ranks()),
      rank_(first_local + user.rank),
      first_local_(first_local),
      first_peer_(user.inter && first_local == 0 ? user.size : 0),
      transport_(job.comm(), endpoints, rank_, std::move(tags)),
      planner_(planner_for(*node_map_, user, endpoints, first_local_, first_peer_)) {}

/// Each round doubles the ranks that one has heard of. Some are heard of twice.
template <class Merge>
void Channel::disseminate(const Group* team, std::span<std::int64_t> values, Merge merge) {
  const int size = team != nullptr ? team->size() : ranks_;
  const int own = team != nullptr ? team->position(team->seat(rank_)) : rank_;
  const auto rank_at = [&](int i) { return team != nullptr ? team->ranks()[i % size] : i % size; };
  std::vector<std::int64_t> heard(values.size());
  for (int distance = 1; distance < size; distance *= 2) {
    const int reader = rank_at(own + size - distance);
    const int writer = rank_at(own + distance);
    transport_.exchange_notes({&reader, 1}, values, {&writer, 1}, heard);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = merge(values[i], heard[i]);
  }
}

void Channel::agree_on_maximum(const Group* team, std::span<std::int64_t> values) {
  disseminate(team, values, std::ranges::max);
}

void Channel::agree_on_union(std::span<std::int64_t> values) {
  disseminate(nullptr, values, std::bit_or());
}

}  // namespace venturi
