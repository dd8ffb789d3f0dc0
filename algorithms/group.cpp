#include "algorithms/group.h"

#include <algorithm>
#include <unordered_map>

namespace venturi {

Group::Group(std::span<const int> labels, int first_rank) {
  std::unordered_map<int, std::size_t> numbers;
  std::vector<std::vector<int>> members;
  int rank = first_rank;
  for (const int label : labels) {
    const auto [entry, is_new] = numbers.try_emplace(label, members.size());
    if (is_new) members.emplace_back();
    members[entry->second].push_back(rank++);
  }
  for (const auto& on_node : members) {
    for (const int member : on_node) append(member);
    close_node();
  }
}

Group Group::flat(int ranks, int first_rank) {
  Group group;
  for (int i = 0; i < ranks; ++i) {
    group.append(first_rank + i);
    group.close_node();
  }
  return group;
}

Group Group::with(int rank) const {
  Group larger = *this;
  larger.append(rank);
  larger.close_node();
  return larger;
}

void Group::append(int rank) {
  if (rank >= static_cast<int>(seats_.size())) seats_.resize(rank + 1, Seat{-1, -1});
  seats_[rank] = {nodes(), size() - starts_.back()};
  ranks_.push_back(rank);
}

void Group::close_node() {
  const int width = size() - starts_.back();
  if (width == 0) return;
  widest_node_ = std::max(widest_node_, width);
  starts_.push_back(size());
}

}  // namespace venturi
