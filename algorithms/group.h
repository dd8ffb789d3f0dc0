// The ranks that take part in a call, node by node.
#pragma once

#include <span>
#include <vector>

namespace venturi {

struct Seat {
  int node = 0;
  /// Among the node's ranks.
  int index = 0;
};

class Group {
 public:
  Group() = default;

  /// Ranks `first_rank` onwards, on the nodes that `labels` name. Labels are not negative; nodes
  /// are numbered in the order in which they appear.
  explicit Group(std::span<const int> labels, int first_rank = 0);

  /// `ranks` ranks that have a node each.
  static Group flat(int ranks, int first_rank = 0);

  /// Those for which `keep(rank)` holds.
  template <class Keep>
  [[nodiscard]] Group subset(Keep keep) const {
    Group kept;
    for (int n = 0; n < nodes(); ++n) {
      for (const int rank : node(n)) {
        if (keep(rank)) kept.append(rank);
      }
      kept.close_node();
    }
    return kept;
  }

  /// These ranks and, as a node of its own, `rank`.
  [[nodiscard]] Group with(int rank) const;

  [[nodiscard]] int size() const { return static_cast<int>(ranks_.size()); }
  [[nodiscard]] int nodes() const { return static_cast<int>(starts_.size()) - 1; }
  [[nodiscard]] int widest_node() const { return widest_node_; }

  /// All ranks, node by node. An index here is a rank's position.
  [[nodiscard]] std::span<const int> ranks() const { return ranks_; }
  [[nodiscard]] std::span<const int> node(int n) const {
    return ranks().subspan(starts_[n], starts_[n + 1] - starts_[n]);
  }
  /// The position of a node's first rank; `size()` for `nodes()`.
  [[nodiscard]] int first_position(int n) const { return starts_[n]; }
  [[nodiscard]] int position(Seat seat) const { return starts_[seat.node] + seat.index; }

  [[nodiscard]] bool contains(int rank) const {
    return rank < static_cast<int>(seats_.size()) && seats_[rank].node >= 0;
  }
  [[nodiscard]] Seat seat(int rank) const { return seats_[rank]; }

  /// The rank that does a node's network and codec work in this lane.
  [[nodiscard]] int leader(int n, int lane) const { return node(n)[lane % node(n).size()]; }

 private:
  void append(int rank);
  void close_node();

  std::vector<int> ranks_;
  std::vector<int> starts_{0};
  std::vector<Seat> seats_;
  int widest_node_ = 0;
};

}  // namespace venturi
