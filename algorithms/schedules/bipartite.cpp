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
  Direction(const Group& senders, const Blocks& blocks, const Group& receivers,
            const Network& network)
      : senders_(senders),
        blocks_(blocks),
        receivers_(receivers),
        gathering_(choose(Collective::allgather, false, receivers.nodes(), blocks.total(),
                          Algorithm::automatic, std::max(senders.size(), receivers.nodes()),
                          network)
                       .algorithm) {}

  [[nodiscard]] bool doubles() const { return gathering_ == Algorithm::doubling; }

  /// Counted from the start of a block, so that no element is split.
  [[nodiscard]] std::uint64_t segment_start(int node) const {
    const std::uint64_t ideal = fraction(blocks_.total(), node, receivers_.nodes());
    const std::uint64_t block = blocks_.start(blocks_.containing(ideal));
    return block + (ideal - block) / cut_alignment * cut_alignment;
  }

  void send(Phase& steps, int rank) const {
    const int position = senders_.position(senders_.seat(rank));
    const ByteRange own = blocks_[position];
    if (own.bytes == 0) return;
    const int first = segment_containing(own.offset);
    steps.append(segment_containing(own.end() - 1) - first + 1, [=, *this](std::size_t i) {
      const Flow flow = piece(position, first + static_cast<int>(i));
      return Step{.bytes = flow.range.bytes,
                  .input = flow.range.offset - own.offset,
                  .coding = Coding::first,
                  .to_far = {flow.head()}};
    });
  }

  void receive(Phase& steps, int rank) const {
    if (blocks_.total() == 0) return;
    if (!doubles()) {
      // From one piece to the next, either the block or the segment advances by one.
      steps.append(blocks_.count() + receivers_.nodes() - 1, [=, *this](std::size_t i) {
        const int index = static_cast<int>(i);
        const int node = last_node_that([&](int n) { return n + first_block(n) <= index; });
        const Flow flow = piece(index - node, node);
        Step step = spread(flow, rank);
        if (rank == flow.head()) step.from_far = {senders_.ranks()[index - node]};
        return step;
      });
    } else if (const Seat seat = receivers_.seat(rank); seat.index == 0) {
      const int first = first_block(seat.node);
      const int last = std::min(first_block(seat.node + 1), blocks_.count() - 1);
      steps.append(last - first + 1, [=, *this](std::size_t i) {
        const int position = first + static_cast<int>(i);
        const ByteRange range = piece(position, seat.node).range;
        return Step{
            .bytes = range.bytes, .from_far = {senders_.ranks()[position]}, .output = range.offset};
      });
    }
  }

 private:
  /// What one block has in one segment, which may be nothing.
  [[nodiscard]] Flow piece(int position, int node) const {
    const std::uint64_t start = std::max(blocks_.start(position), segment_start(node));
    const std::uint64_t end = std::min(blocks_.start(position + 1), segment_start(node + 1));
    return {.group = &receivers_,
            .range = {start, std::max(start, end) - start},
            .route = rotating_tree(gathering_),
            .node = node,
            .lane = doubles() ? 0 : position + node};
  }

  [[nodiscard]] int first_block(int node) const { return blocks_.containing(segment_start(node)); }

  [[nodiscard]] int segment_containing(std::uint64_t offset) const {
    return last_node_that([&](int node) { return segment_start(node) <= offset; });
  }

  /// Or the first, if it holds for none.
  template <class Predicate>
  [[nodiscard]] int last_node_that(Predicate holds) const {
    int low = 0;
    for (int high = receivers_.nodes(); high - low > 1;) {
      const int middle = (low + high) / 2;
      (holds(middle) ? low : high) = middle;
    }
    return low;
  }

  Group senders_;
  Blocks blocks_;
  Group receivers_;
  Algorithm gathering_;
};

}  // namespace

Plan plan_bipartite(const Shape& shape, int rank) {
  const Direction out(*shape.group, shape.blocks, *shape.remote, shape.network);
  const Direction in(*shape.remote, shape.remote_blocks, *shape.group, shape.network);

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
