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
      : shape_(shape),
        rank_(rank),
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
    return {.bytes = shape_.in_place ? 0 : std::min(from.range.bytes, to.range.bytes),
            .input = from.range.offset,
            .coding = near_coding_,
            .output = to.range.offset};
  }

  /// Ranks meet in pairs: both ends of an edge find the same round for it.
  [[nodiscard]] int round(const Edge& edge) const {
    return (rank_ + edge.peer) % shape_.group->size();
  }

  [[nodiscard]] std::vector<Edge> by_round(std::vector<Edge> edges) const {
    std::stable_sort(edges.begin(), edges.end(),
                     [this](const Edge& a, const Edge& b) { return round(a) < round(b); });
    return edges;
  }

 private:
  [[nodiscard]] bool is_near(const Edge& edge) const {
    return shape_.group->seat(rank_).node == shape_.group->seat(edge.peer).node;
  }

  const Shape& shape_;
  int rank_;
  /// Where several ranks get the same block, those on this node too must get it rounded.
  Coding near_coding_;
};

}  // namespace

Plan plan_direct(const Shape& shape, int rank) {
  const DirectSteps direct(shape, rank);
  const std::vector<Edge> sends = direct.by_round(shape.sends);
  const std::vector<Edge> receives = direct.by_round(shape.receives);
  Plan plan{.paced = true};
  Phase& steps = plan.phases.emplace_back();
  steps.reserve(sends.size() + receives.size());
  auto send = sends.begin();
  auto receive = receives.begin();
  while (send != sends.end() || receive != receives.end()) {
    const int send_round = send == sends.end() ? shape.group->size() : direct.round(*send);
    const int receive_round =
        receive == receives.end() ? shape.group->size() : direct.round(*receive);
    if (send_round == receive_round && send->peer == rank) {
      steps.push_back(direct.keep(*send++, *receive++));
      continue;
    }
    // The send is first, so that in place a chunk is read before it is overwritten.
    if (send_round <= receive_round) steps.push_back(direct.send(*send++));
    if (receive_round <= send_round) steps.push_back(direct.receive(*receive++));
  }
  return plan;
}

}  // namespace venturi
