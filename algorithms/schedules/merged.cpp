// Alltoall(v, w), `merged`: a rank joins its blocks for one node, and encodes them as one message
// to its counterpart there. The counterpart stages what it decodes, and then gives each rank of its
// node that rank's blocks from many senders at once. No frame holds data of two senders.
//
// Nodes meet in pairs, and a round is as many meetings as the staging area holds. So a round sends
// exactly the blocks that it then overwrites in place.
//
// Cost for m bytes in the largest buffer: at most m with one latency a round, a message for each
// node, and m more through the node's memory. Restrictions: `can_merge`.

#include <algorithm>

#include "algorithms/counterparts.h"
#include "algorithms/schedules/schedules.h"

namespace venturi {
namespace {

// More would only lengthen the lists of pieces.
constexpr std::uint64_t most_nodes_in_round = 128;

/// Two of `count` members are each other's partner in one meeting.
int partner(int meeting, int own, int count) { return (meeting + count - own) % count; }

Step reading(Pieces pieces) {
  const std::uint64_t bytes = pieces.bytes();
  return {.bytes = bytes, .input = 0, .input_pieces = std::move(pieces)};
}

Step writing(Pieces pieces, Step step = {}) {
  step.bytes = pieces.bytes();
  step.output = 0;
  step.output_pieces = std::move(pieces);
  return step;
}

class MergedSteps {
 public:
  MergedSteps(const Shape& shape, int rank)
      : counterparts_(*shape.group, rank),
        seat_(counterparts_.seat()),
        equal_(Blocks::equal(shape.group->size(), shape.bytes)),
        listed_(shape.sizes),
        nodes_in_round_(static_cast<int>(
            std::min(most_nodes_in_round,
                     staging_bytes / staged_for_node(shape.group->widest_node(), shape.bytes)))) {}

  [[nodiscard]] std::size_t phases() const {
    return 2 * divide_up(counterparts_.group().nodes(), nodes_in_round_);
  }

  [[nodiscard]] Phase phase(std::size_t index) const {
    const int all = counterparts_.group().nodes();
    const int first = static_cast<int>(index / 2) * nodes_in_round_;
    std::vector<int> nodes;
    for (int meeting = first; meeting < std::min(first + nodes_in_round_, all); ++meeting) {
      nodes.push_back(partner(meeting, seat_.node, all));
    }
    return index % 2 == 0 ? between_nodes(nodes) : within_node(nodes);
  }

 private:
  [[nodiscard]] Pieces sent_to(std::span<const int> ranks) const {
    Pieces pieces;
    for (const int rank : ranks) pieces.add((listed_ ? listed_->sent : equal_)[rank]);
    return pieces;
  }

  [[nodiscard]] Pieces received_from(std::span<const int> ranks) const {
    if (!listed_) return sent_to(ranks);
    Pieces pieces;
    for (const int rank : ranks) {
      const ByteRange room = listed_->rooms[rank];
      const std::uint64_t kept = std::min(room.bytes, listed_->received[rank]);
      pieces.add({room.offset, kept});
      pieces.add({BlockSizes::overflow, listed_->received[rank] - kept});
    }
    return pieces;
  }

  /// The blocks in a message that this rank receives for its node.
  [[nodiscard]] Blocks relayed_for(int sender) const {
    return listed_ ? listed_->relayed.at(sender)
                   : Blocks::equal(counterparts_.width(), equal_[0].bytes);
  }

  /// Where a sender's blocks lie in the staging area, if they have come with their sizes.
  [[nodiscard]] std::optional<std::uint64_t> attached_at(int sender) const {
    if (!listed_) return std::nullopt;
    const auto found = listed_->attached_at.find(sender);
    return found == listed_->attached_at.end() ? std::nullopt : std::optional(found->second);
  }

  [[nodiscard]] Phase between_nodes(std::span<const int> nodes) const {
    Phase steps;
    std::uint64_t staged = 0;
    const auto stage = [&](int sender, Step step) {
      const ByteRange place{staged, relayed_for(sender).total()};
      staged = place.end();
      if (!attached_at(sender)) steps.push_back(writing({{place}, true}, std::move(step)));
    };
    const auto send_to = [&](int node) {
      if (listed_ && listed_->attached_for[node]) return;
      Step own = reading(sent_to(counterparts_.group().node(node)));
      own.coding = Coding::first;
      own.to_far = {counterparts_.on(node)};
      steps.push_back(std::move(own));
    };
    for (const int node : nodes) {
      if (node == seat_.node) {
        stage(counterparts_.on(node), reading(sent_to(counterparts_.own_node())));
        continue;
      }
      // In the order of flows, the lower node's messages come first.
      if (seat_.node < node) send_to(node);
      for (const int sender : counterparts_.senders({&node, 1}, seat_.index)) {
        stage(sender, {.from_far = {sender}});
      }
      if (seat_.node > node) send_to(node);
    }
    return steps;
  }

  [[nodiscard]] Phase within_node(std::span<const int> nodes) const {
    const int width = counterparts_.width();
    std::vector<Pieces> staged_for(width, {.staged = true});
    for (std::uint64_t start = 0; const int sender : counterparts_.senders(nodes, seat_.index)) {
      const Blocks message = relayed_for(sender);
      const std::uint64_t place = attached_at(sender).value_or(start);
      for (int i = 0; i < width; ++i)
        staged_for[i].add({place + message.start(i), message[i].bytes});
      start += message.total();
    }

    Phase steps;
    for (int meeting = 0; meeting < width; ++meeting) {
      const int index = partner(meeting, seat_.index, width);
      Step give = reading(std::move(staged_for[index]));
      Pieces places = received_from(counterparts_.senders(nodes, index));
      if (index == seat_.index) {
        steps.push_back(writing(std::move(places), std::move(give)));
        continue;
      }
      Step take = writing(std::move(places));
      give.to_near = take.from_near = {counterparts_.own_node()[index]};
      // In the order of flows, the lower rank's message comes first.
      if (seat_.index > index) std::swap(give, take);
      steps.push_back(std::move(give));
      steps.push_back(std::move(take));
    }
    return steps;
  }

  Counterparts counterparts_;
  Seat seat_;
  Blocks equal_;
  /// Null if all blocks are equal.
  std::shared_ptr<const BlockSizes> listed_;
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
