#include "algorithms/group.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace venturi {
namespace {

constexpr Seat absent{-1, -1};

}  // namespace

Group::Group(std::vector<int> ranks, std::vector<int> starts)
    : size_(static_cast<int>(ranks.size())), nodes_(static_cast<int>(starts.size()) - 1) {
  Tables tables;
  for (int n = 0; n < nodes_; ++n) {
    tables.widest_node = std::max(tables.widest_node, starts[n + 1] - starts[n]);
  }
  if (!ranks.empty()) tables.lowest_rank = ranks.front();
  if (std::ranges::adjacent_find(ranks, [](int a, int b) { return b != a + 1; }) != ranks.end()) {
    const auto [lowest, highest] = std::ranges::minmax(ranks);
    tables.lowest_rank = lowest;
    tables.positions.assign(highest - lowest + 1, -1);
    for (int i = 0; i < size_; ++i) tables.positions[ranks[i] - lowest] = i;
  }
  tables.ranks = std::move(ranks);
  tables.starts = std::move(starts);
  tables_ = std::make_shared<const Tables>(std::move(tables));
}

Group::Group(std::span<const int> labels, int first_rank) : Group(by_label(labels, first_rank)) {}

Group Group::by_label(std::span<const int> labels, int first_rank) {
  std::unordered_map<int, int> numbers;
  const auto for_each_rank = [&](auto visit) {
    int node = 0;
    for (std::size_t i = 0; i < labels.size(); ++i) {
      if (i == 0 || labels[i] != labels[i - 1]) {
        node = numbers.try_emplace(labels[i], static_cast<int>(numbers.size())).first->second;
      }
      visit(first_rank + static_cast<int>(i), node);
    }
  };
  std::vector<int> starts{0};
  for_each_rank([&](int, int node) {
    if (node + 1 == static_cast<int>(starts.size())) starts.push_back(0);
    ++starts[node + 1];
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<int> ranks(labels.size());
  std::vector<int> next = starts;
  for_each_rank([&](int rank, int node) { ranks[next[node]++] = rank; });
  return {std::move(ranks), std::move(starts)};
}

Group Group::flat(int ranks, int first_rank) {
  std::vector<int> members(ranks);
  std::iota(members.begin(), members.end(), first_rank);
  std::vector<int> starts(ranks + 1);
  std::iota(starts.begin(), starts.end(), 0);
  return {std::move(members), std::move(starts)};
}

Group Group::with(int rank) const {
  std::vector<int> members;
  members.reserve(size_ + 1);
  members.assign(ranks().begin(), ranks().end());
  members.push_back(rank);
  std::vector<int> starts = tables_->starts;
  starts.push_back(size_ + 1);
  return {std::move(members), std::move(starts)};
}

Group Group::select(std::span<const NodeRange> ranges) const {
  Group kept = *this;
  kept.size_ = kept.nodes_ = 0;
  kept.selected_.reserve(ranges.size());
  for (const NodeRange range : ranges) {
    kept.selected_.push_back({range, kept.nodes_});
    kept.nodes_ += range.count;
    kept.size_ += first_position(range.first + range.count) - first_position(range.first);
  }
  return kept;
}

std::span<const int> Group::node(int n) const {
  if (!selected_.empty()) {
    const Selected& run =
        *(std::ranges::upper_bound(selected_, n, {}, &Selected::nodes_before) - 1);
    n += run.range.first - run.nodes_before;
  }
  return ranks().subspan(first_position(n), first_position(n + 1) - first_position(n));
}

Seat Group::find(int rank) const {
  const Tables& tables = *tables_;
  int position = rank - tables.lowest_rank;
  const std::size_t known = in_rank_order() ? tables.ranks.size() : tables.positions.size();
  if (position < 0 || static_cast<std::size_t>(position) >= known) return absent;
  if (!in_rank_order()) position = tables.positions[position];
  if (position < 0) return absent;
  const int n = int(std::ranges::upper_bound(tables.starts, position) - tables.starts.begin()) - 1;
  const int index = position - tables.starts[n];
  if (selected_.empty()) return {n, index};

  const auto run = std::ranges::partition_point(
      selected_, [n](const Selected& s) { return s.range.first + s.range.count <= n; });
  if (run == selected_.end() || n < run->range.first) return absent;
  return {run->nodes_before + n - run->range.first, index};
}

bool Group::contains(int rank) const { return find(rank).node >= 0; }

Seat Group::seat(int rank) const { return find(rank); }

}  // namespace venturi
