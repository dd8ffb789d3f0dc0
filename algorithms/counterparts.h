// Who works for whom when blocks are merged by node. A rank has one counterpart on each node, which
// receives its blocks for that node; on its own node that is the rank itself.
#pragma once

#include <span>
#include <vector>

#include "algorithms/group.h"

namespace venturi {

class Counterparts {
 public:
  Counterparts(Group group, int rank) : group_(std::move(group)), seat_(group_.seat(rank)) {}

  [[nodiscard]] const Group& group() const { return group_; }
  [[nodiscard]] Seat seat() const { return seat_; }
  [[nodiscard]] std::span<const int> own_node() const { return group_.node(seat_.node); }
  [[nodiscard]] int width() const { return static_cast<int>(own_node().size()); }

  [[nodiscard]] int on(int node) const {
    return group_.leader(node, first_index(seat_.node, node) + seat_.index);
  }

  /// The ranks of these nodes whose counterpart has this index on our node.
  [[nodiscard]] std::vector<int> senders(std::span<const int> nodes, int index) const {
    std::vector<int> found;
    const int step = width();
    for (const int node : nodes) {
      const std::span<const int> ranks = group_.node(node);
      const int first = (index + step - first_index(node, seat_.node)) % step;
      for (std::size_t i = first; i < ranks.size(); i += step) found.push_back(ranks[i]);
    }
    return found;
  }

 private:
  /// Of the counterpart on node `to` of the first rank of node `from`. Further ranks follow in
  /// turn, so that a wide node's ranks share the work for narrow nodes.
  [[nodiscard]] int first_index(int from, int to) const {
    return from == to ? 0 : group_.first_position(from) % static_cast<int>(group_.node(to).size());
  }

  Group group_;
  Seat seat_;
};

}  // namespace venturi
