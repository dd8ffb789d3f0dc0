// Alltoall, `merged`: a rank joins its blocks for one node, and encodes them as one message to its
// counterpart there. The counterpart stages what it decodes, and then gives each rank of its node
// that rank's blocks from many senders at once. No frame holds data of two senders.
//
// Nodes meet in pairs, and a round is as many meetings as the staging area holds. So a round sends
// exactly the blocks that it then overwrites in place.
//
// Cost for m bytes in the largest buffer: at most m with one latency a round, a message for each
// node, and m more through the node's memory. Restrictions: `can_merge`.

#include <algorithm>

#include "algorithms/schedules/schedules.h"

namespace venturi {
namespace {

// More would only lengthen the lists of pieces.
constexpr std::uint64_t most_nodes_in_round = 128;

class MergedSteps {
 public:
  MergedSteps(const Shape& shape, int rank)
      : group_(*shape.group),
        seat_(group_.seat(rank)),
        width_(static_cast<int>(group_.node(seat_.node).size())),
        block_(shape.bytes),
        nodes_in_round_(static_cast<int>(std::min(
            most_nodes_in_round, staging_bytes / staged_for_node(group_.widest_node(), block_)))) {}

  [[nodiscard]] std::size_t phases() const {
    return 2 * divide_up(group_.nodes(), nodes_in_round_);
  }

  [[nodiscard]] Phase phase(std::size_t index) const {
    const int first = static_cast<int>(index / 2) * nodes_in_round_;
    std::vector<int> nodes;
    for (int i = first; i < std::min(first + nodes_in_round_, group_.nodes()); ++i) {
      nodes.push_back(partner(i, seat_.node, group_.nodes()));
    }
    return index % 2 == 0 ? between_nodes(nodes) : within_node(nodes);
  }

 private:
  /// Two of `count` members are each other's partner in one meeting.
  static int partner(int meeting, int own, int count) { return (meeting + count - own) % count; }

  /// The index of the counterpart on node `to` of the first rank of node `from`. Further ranks
  /// follow in turn, so that a wide node shares the work for narrow ones.
  [[nodiscard]] int first_counterpart(int from, int to) const {
    return from == to ? 0 : group_.first_position(from) % static_cast<int>(group_.node(to).size());
  }

  /// The ranks of these nodes whose counterpart is the rank with this index on our node.
  [[nodiscard]] std::vector<int> senders(std::span<const int> nodes, int index) const {
    std::vector<int> found;
    for (const int node : nodes) {
      const std::span<const int> ranks = group_.node(node);
      const int first = (index + width_ - first_counterpart(node, seat_.node)) % width_;
      for (std::size_t i = first; i < ranks.size(); i += width_) found.push_back(ranks[i]);
    }
    return found;
  }

  [[nodiscard]] Pieces blocks_of(std::span<const int> ranks) const {
    Pieces pieces;
    for (const int rank : ranks) pieces.add({rank * block_, block_});
    return pieces;
  }

  [[nodiscard]] Phase between_nodes(std::span<const int> nodes) const {
    Phase steps;
    const std::uint64_t message_bytes = width_ * block_;
    std::uint64_t staged = 0;
    const auto stage = [&](Step step) {
      step.output = 0;
      step.output_pieces = {{{staged, message_bytes}}, true};
      staged += message_bytes;
      steps.push_back(std::move(step));
    };
    for (const int node : nodes) {
      const std::span<const int> ranks = group_.node(node);
      Step own{.bytes = ranks.size() * block_, .input = 0, .input_pieces = blocks_of(ranks)};
      if (node == seat_.node) {
        stage(std::move(own));
        continue;
      }
      own.coding = Coding::first;
      own.to_far = {group_.leader(node, first_counterpart(seat_.node, node) + seat_.index)};
      // In the order of flows, the lower node's messages come first.
      if (seat_.node < node) steps.push_back(own);
      for (const int sender : senders({&node, 1}, seat_.index)) {
        stage({.bytes = message_bytes, .from_far = {sender}});
      }
      if (seat_.node > node) steps.push_back(std::move(own));
    }
    return steps;
  }

  [[nodiscard]] Phase within_node(std::span<const int> nodes) const {
    Phase steps;
    const std::size_t messages = senders(nodes, seat_.index).size();
    for (int meeting = 0; meeting < width_; ++meeting) {
      const int index = partner(meeting, seat_.index, width_);
      Step give{.bytes = messages * block_, .input = 0, .input_pieces = {.staged = true}};
      for (std::size_t i = 0; i < messages; ++i) {
        give.input_pieces.add({(i * width_ + index) * block_, block_});
      }
      const std::vector<int> sources = senders(nodes, index);
      Step take{.bytes = sources.size() * block_, .output = 0, .output_pieces = blocks_of(sources)};
      if (index == seat_.index) {
        take.input = 0;
        take.input_pieces = std::move(give.input_pieces);
        steps.push_back(std::move(take));
        continue;
      }
      give.to_near = take.from_near = {group_.node(seat_.node)[index]};
      if (seat_.index > index) std::swap(give, take);
      steps.push_back(std::move(give));
      steps.push_back(std::move(take));
    }
    return steps;
  }

  Group group_;
  Seat seat_;
  int width_;
  std::uint64_t block_;
  int nodes_in_round_;
};

}  // namespace

Plan plan_merged(const Shape& shape, int rank) {
  if (shape.bytes == 0) return {};
  const MergedSteps steps(shape, rank);
  return {.phases = {steps.phase(0), steps.phase(1)},
          .later_phases = steps.phases() - 2,
          .phase_at = [steps](std::size_t index) { return steps.phase(index); },
          .stages = true,
          .paced = true};
}

}  // namespace venturi
