// Allgather(v) between two groups, `bipartite`, after Kang, Träff et al. (EuroMPI 2018). A group's
// blocks are one stream, cut into a segment for each node of the other group. Each node gets its
// segment from the ranks that hold it, and the group gathers the segments among itself.
//
// Cost for m bytes in the larger direction: m. Both directions overlap, and so do both stages
// unless the pieces are so many and small that the group gathers them by `doubling`. Restrictions:
// inter-communicators.

#include <algorithm>

#include "algorithms/cost.h"
#include "algorithms/schedules/flow.h"
#include "algorithms/schedules/schedules.h"

namespace venturi {
namespace {

/// One group's blocks on their way to the other.
class Direction {
 public:
  Direction(const Group& senders, const Blocks& blocks, const Group& receivers)
      : senders_(senders),
        blocks_(blocks),
        receivers_(receivers),
        gathering_(choose(Collective::allgather, false, receivers.nodes(), blocks.total(),
                          Algorithm::automatic, std::max(senders.size(), receivers.nodes()))
                       .algorithm) {}

  [[nodiscard]] bool doubles() const { return gathering_ == Algorithm::doubling; }

  /// Counted from the start of a block, so that no element is split.
  [[nodiscard]] std::uint64_t segment_start(int node) const {
    const std::uint64_t ideal = fraction(blocks_.total(), node, receivers_.nodes());
    const std::uint64_t block = blocks_.start(blocks_.containing(ideal));
    return block + (ideal - block) / cut_alignment * cut_alignment;
  }

  void send(Phase& steps, int rank) const {
    const ByteRange own = blocks_[senders_.position(senders_.seat(rank))];
    for_each_piece(own, [&](int, const Flow& piece) {
      steps.push_back({.bytes = piece.range.bytes,
                       .input = piece.range.offset - own.offset,
                       .coding = Coding::first,
                       .to_far = {piece.head()}});
    });
  }

  void receive(Phase& steps, int rank) const {
    if (!doubles()) {
      for_each_piece({0, blocks_.total()}, [&](int sender, const Flow& piece) {
        steps.push_back(spread(piece, rank));
        if (rank == piece.head()) steps.back().from_far = {sender};
      });
    } else if (const Seat seat = receivers_.seat(rank); seat.index == 0) {
      const std::uint64_t start = segment_start(seat.node);
      for_each_piece(
          {start, segment_start(seat.node + 1) - start}, [&](int sender, const Flow& piece) {
            steps.push_back(
                {.bytes = piece.range.bytes, .from_far = {sender}, .output = piece.range.offset});
          });
    }
  }

 private:
  /// A piece is what one block has in one segment.
  template <class Visit>
  void for_each_piece(ByteRange range, Visit visit) const {
    int node = segment_containing(range.offset);
    for (std::uint64_t offset = range.offset; offset < range.end();) {
      while (segment_start(node + 1) <= offset) ++node;
      const int position = blocks_.containing(offset);
      const std::uint64_t end = std::min(blocks_[position].end(), segment_start(node + 1));
      visit(senders_.ranks()[position], Flow{.group = &receivers_,
                                             .range = {offset, end - offset},
                                             .route = rotating_route(gathering_),
                                             .node = node,
                                             .lane = doubles() ? 0 : position + node});
      offset = end;
    }
  }

  [[nodiscard]] int segment_containing(std::uint64_t offset) const {
    int low = 0;
    for (int high = receivers_.nodes(); high - low > 1;) {
      const int middle = (low + high) / 2;
      (segment_start(middle) <= offset ? low : high) = middle;
    }
    return low;
  }

  const Group& senders_;
  const Blocks& blocks_;
  const Group& receivers_;
  Algorithm gathering_;
};

}  // namespace

Plan plan_bipartite(const Shape& shape, int rank) {
  const Direction out(*shape.group, shape.blocks, *shape.remote);
  const Direction in(*shape.remote, shape.remote_blocks, *shape.group);

  Plan plan{.paced = true};
  Phase& steps = plan.phases.emplace_back();
  // Both groups must list the two directions in the same order.
  const bool sends_first = shape.group->ranks().front() < shape.remote->ranks().front();
  if (sends_first) out.send(steps, rank);
  in.receive(steps, rank);
  if (!sends_first) out.send(steps, rank);
  if (in.doubles()) double_up(plan, shape, rank, [&](int node) { return in.segment_start(node); });
  return plan;
}

}  // namespace venturi
