// `direct`: every block goes straight along its edge, encoded if it leaves the node.
//
// Cost for m bytes in the largest buffer: at most m with one latency, and a message for each block.
// Restrictions: none.

#include <algorithm>

#include "algorithms/schedules/schedules.h"

namespace venturi {
namespace {

class DirectSteps {
 public:
  DirectSteps(const Shape& shape, int rank)
      : group_(*shape.group),
        rank_(rank),
        node_(group_.seat(rank).node),
        in_place_(shape.in_place),
        near_coding_(traits(shape.collective).sends == BlockCount::one &&
                             is_neighbourhood(shape.collective)
                         ? Coding::first
                         : Coding::none) {}

  [[nodiscard]] Step send(const Edge& edge) const {
    Step step{.bytes = edge.range.bytes, .input = edge.range.offset};
    (is_near(edge) ? step.to_near : step.to_far) = {edge.peer};
    step.coding = is_near(edge) ? near_coding_ : Coding::first;
    return step;
  }

  [[nodiscard]] Step receive(const Edge& edge) const {
    Step step{.bytes = edge.range.bytes, .output = edge.range.offset};
    (is_near(edge) ? step.from_near : step.from_far) = {edge.peer};
    return step;
  }

  [[nodiscard]] Step keep(const Edge& from, const Edge& to) const {
    return {.bytes = in_place_ ? 0 : std::min(from.range.bytes, to.range.bytes),
            .input = from.range.offset,
            .coding = near_coding_,
            .output = to.range.offset};
  }

  /// Ranks meet in pairs: both ends of an edge find the same round for it.
  [[nodiscard]] int round(const Edge& edge) const { return (rank_ + edge.peer) % group_.size(); }

  [[nodiscard]] std::vector<Edge> by_round(std::vector<Edge> edges) const {
    const auto earlier = [this](const Edge& a, const Edge& b) { return round(a) < round(b); };
    // Edges that come by rank need only be turned.
    if (std::ranges::is_sorted(edges, {}, &Edge::peer)) {
      const auto first = std::ranges::lower_bound(edges, group_.size() - rank_, {}, &Edge::peer);
      std::rotate(edges.begin(), first, edges.end());
    } else {
      std::ranges::stable_sort(edges, earlier);
    }
    return edges;
  }

 private:
  [[nodiscard]] bool is_near(const Edge& edge) const {
    return node_ == group_.seat(edge.peer).node;
  }

  Group group_;
  int rank_;
  int node_;
  bool in_place_;
  /// Where several ranks get the same block, those on this node too must get it rounded.
  Coding near_coding_;
};

/// Scatter, Gather and Alltoall, whose edges follow from the size of a block.
void append_equal_blocks(Phase& steps, const Shape& shape, int rank) {
  const DirectSteps direct(shape, rank);
  const Root root = traits(shape.collective).root;
  const std::uint64_t bytes = shape.bytes;
  if (root != Root::none && rank != shape.root) {
    const Edge edge{shape.root, {0, bytes}};
    steps.push_back(root == Root::sends ? direct.receive(edge) : direct.send(edge));
    return;
  }
  const std::size_t ranks = shape.group->size();
  const std::size_t per_round = root == Root::none ? 2 : 1;
  steps.append(per_round * ranks, [=](std::size_t i) {
    const int peer = static_cast<int>((i / per_round + ranks - rank) % ranks);
    const Edge edge{peer, {peer * bytes, bytes}};
    const Edge only{peer, {0, bytes}};
    if (peer == rank) {
      if (i % per_round == 1) return Step{};
      return direct.keep(root == Root::receives ? only : edge, root == Root::sends ? only : edge);
    }
    // The send is first, so that in place a chunk is read before it is overwritten.
    const bool sends = root == Root::none ? i % 2 == 0 : root == Root::sends;
    return sends ? direct.send(edge) : direct.receive(edge);
  });
}

void append_listed_edges(Phase& steps, const Shape& shape, int rank) {
  constexpr int none = -1;
  const DirectSteps direct(shape, rank);
  std::vector<Edge> sends = direct.by_round(shape.sends);
  std::vector<Edge> receives = direct.by_round(shape.receives);
  // Each step's send and receive. It has both for a block that stays here.
  std::vector<std::pair<int, int>> order;
  order.reserve(sends.size() + receives.size());
  const auto round_of = [&](const std::vector<Edge>& edges, int i) {
    return i == std::ssize(edges) ? shape.group->size() : direct.round(edges[i]);
  };
  for (int send = 0, receive = 0; send < std::ssize(sends) || receive < std::ssize(receives);) {
    const int send_round = round_of(sends, send);
    const int receive_round = round_of(receives, receive);
    if (send_round == receive_round && sends[send].peer == rank) {
      order.emplace_back(send++, receive++);
      continue;
    }
    // The send is first, so that in place a chunk is read before it is overwritten.
    if (send_round <= receive_round) order.emplace_back(send++, none);
    if (receive_round <= send_round) order.emplace_back(none, receive++);
  }
  const std::size_t count = order.size();
  steps.append(count, [direct, sends = std::move(sends), receives = std::move(receives),
                       order = std::move(order)](std::size_t i) {
    const auto [send, receive] = order[i];
    if (send == none) return direct.receive(receives[receive]);
    return receive == none ? direct.send(sends[send]) : direct.keep(sends[send], receives[receive]);
  });
}

}  // namespace

Plan plan_direct(const Shape& shape, int rank) {
  Plan plan{.paced = true};
  (is_routed_by_edge(shape.collective) ? append_listed_edges : append_equal_blocks)(
      plan.phases.emplace_back(), shape, rank);
  return plan;
}

}  // namespace venturi
