#include "shim/comm/channel.h"

#include <algorithm>

namespace venturi {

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
      transport_(job.comm(), endpoints, rank_, std::move(tags)) {
  std::vector<int> labels;
  labels.reserve(endpoints.size());
  for (const Endpoint endpoint : endpoints) labels.push_back(node_map_->labels[endpoint.job_rank]);
  // Whoever asks for our schedules on a single node wants the codecs, which work between nodes.
  const bool one_node = std::count(labels.begin(), labels.end(), labels.front()) == ranks_;
  const auto group = [&](int first, int size) {
    return one_node ? Group::flat(size, first)
                    : Group(std::span(labels).subspan(first, size), first);
  };
  local_ = group(first_local_, user.size);
  if (user.inter) remote_ = group(first_peer_, user.peers);
}

// Both of these are dissemination algorithms: each round doubles the ranks that one has heard of.

void Channel::agree_on_maximum(const Group* team, std::span<std::int64_t> values) {
  const int size = team != nullptr ? team->size() : ranks_;
  const int own = team != nullptr ? team->position(team->seat(rank_)) : rank_;
  const auto rank_at = [&](int i) { return team != nullptr ? team->ranks()[i % size] : i % size; };
  std::vector<std::int64_t> heard(values.size());
  for (int distance = 1; distance < size; distance *= 2) {
    const int reader = rank_at(own + size - distance);
    const int writer = rank_at(own + distance);
    transport_.exchange_notes({&reader, 1}, values, {&writer, 1}, heard);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::max(values[i], heard[i]);
  }
}

std::vector<std::int64_t> Channel::gather_from_all(std::span<const std::int64_t> own) {
  std::vector<std::int64_t> all(own.size() * ranks_);
  std::copy(own.begin(), own.end(), all.begin());
  for (int distance = 1; distance < ranks_; distance *= 2) {
    const int reader = (rank_ + ranks_ - distance) % ranks_;
    const int writer = (rank_ + distance) % ranks_;
    const std::size_t length = own.size() * std::min(distance, ranks_ - distance);
    transport_.exchange_notes({&reader, 1}, std::span(all).first(length), {&writer, 1},
                              std::span(all).subspan(own.size() * distance, length));
  }
  std::rotate(all.begin(), all.end() - std::ptrdiff_t(own.size()) * rank_, all.end());
  return all;
}

}  // namespace venturi
