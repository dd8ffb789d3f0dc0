// The ranks that take part in a call, node by node. Copies share their tables.
#pragma once

#include <memory>
#include <span>
#include <vector>

namespace venturi {

struct Seat {
  int node = 0;
  /// Among the node's ranks.
  int index = 0;
};

/// Nodes that follow each other.
struct NodeRange {
  int first = 0;
  int count = 0;
};

class Group {
 public:
  Group() : Group({}, std::vector{0}) {}

  /// Ranks `first_rank` onwards, on the nodes that `labels` name. Labels are not negative; nodes
  /// are numbered in the order in which they appear.
  explicit Group(std::span<const int> labels, int first_rank = 0);

  /// `ranks` ranks that have a node each.
  static Group flat(int ranks, int first_rank = 0);

  /// Those for which `keep(rank)` holds.
  template <class Keep>
  [[nodiscard]] Group subset(Keep keep) const {
    std::vector<int> kept;
    std::vector<int> starts{0};
    for (int n = 0; n < nodes(); ++n) {
      for (const int rank : node(n)) {
        if (keep(rank)) kept.push_back(rank);
      }
      if (int(kept.size()) > starts.back()) starts.push_back(int(kept.size()));
    }
    return {std::move(kept), std::move(starts)};
  }

  /// Whole nodes, in rising order, at a cost that does not grow with their ranks. The result has
  /// no positions, and so none of the functions below the line.
  [[nodiscard]] Group select(std::span<const NodeRange> ranges) const;

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int nodes() const { return nodes_; }
  [[nodiscard]] std::span<const int> node(int n) const;
  [[nodiscard]] bool contains(int rank) const;
  [[nodiscard]] Seat seat(int rank) const;

  /// The rank that does a node's network and codec work in this lane.
  [[nodiscard]] int leader(int n, int lane) const {
    const std::span<const int> on_node = node(n);
    return on_node[lane % on_node.size()];
  }

  // ---

  /// These ranks and, as a node of its own, `rank`.
  [[nodiscard]] Group with(int rank) const;

  [[nodiscard]] int widest_node() const { return tables_->widest_node; }
  /// All ranks, node by node. An index here is a rank's position.
  [[nodiscard]] std::span<const int> ranks() const { return tables_->ranks; }
  /// Whether each rank there is one more than the one before.
  [[nodiscard]] bool in_rank_order() const { return tables_->positions.empty(); }
  /// The position of a node's first rank; `size()` for `nodes()`.
  [[nodiscard]] int first_position(int n) const { return tables_->starts[n]; }
  [[nodiscard]] int position(Seat seat) const { return first_position(seat.node) + seat.index; }

 private:
  struct Tables {
    std::vector<int> ranks;
    std::vector<int> starts;
    /// From `lowest_rank` on; empty where the ranks are in order.
    std::vector<int> positions;
    int lowest_rank = 0;
    int widest_node = 0;
  };
  struct Selected {
    NodeRange range;
    int nodes_before = 0;
  };

  Group(std::vector<int> ranks, std::vector<int> starts);
  static Group by_label(std::span<const int> labels, int first_rank);
  /// Its node is negative for a rank that is not here.
  [[nodiscard]] Seat find(int rank) const;

  std::shared_ptr<const Tables> tables_;
  /// Empty for all nodes.
  std::vector<Selected> selected_;
  int size_ = 0;
  int nodes_ = 0;
};

}  // namespace venturi
