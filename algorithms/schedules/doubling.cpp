// Allgather(v), `doubling`, after Bruck et al.: a node gathers its own blocks, and then in each
// round sends all that it has to one node and gets as much from another. A block is rounded once,
// by its owner; the rounds encode it again without loss.
//
// Cost for m bytes in all: m (N - 1) / N with log N latencies, and as few messages.
// Restrictions: none.

#include <algorithm>
#include <array>
#include <utility>

#include "algorithms/schedules/flow.h"
#include "algorithms/schedules/schedules.h"

namespace venturi {
namespace {

using NodeStart = std::function<std::uint64_t(int)>;

/// The data of `count` nodes from `first` on: two ranges, since it may wrap round.
std::array<ByteRange, 2> data_of(int first, int count, int nodes, const NodeStart& node_start) {
  const std::uint64_t offset = node_start(first);
  return {ByteRange{offset, node_start(std::min(first + count, nodes)) - offset},
          ByteRange{0, node_start(std::max(first + count - nodes, 0))}};
}

Step receive_on_node(const Group& group, int rank, int lane, ByteRange range) {
  Step step{.bytes = range.bytes, .output = range.offset};
  const int leader = group.leader(group.seat(rank).node, lane);
  if (rank == leader) {
    step.to_near = neighbours(group, rank);
  } else {
    step.from_near = {leader};
  }
  return step;
}

Phase exchange_round(const Shape& shape, int rank, int distance, const NodeStart& node_start) {
  const Group& group = *shape.group;
  const int nodes = group.nodes();
  const int node = group.seat(rank).node;
  const int target = (node - distance + nodes) % nodes;
  const int source = (node + distance) % nodes;
  const int count = std::min(distance, nodes - distance);
  const auto outgoing = data_of(node, count, nodes, node_start);
  const auto incoming = data_of(source, count, nodes, node_start);

  Phase steps;
  for (std::size_t half = 0; half < outgoing.size(); ++half) {
    const int lanes_out = lane_count(shape, outgoing.at(half).bytes);
    const int lanes_in = lane_count(shape, incoming.at(half).bytes);
    for (int lane = 0; lane < std::max(lanes_out, lanes_in); ++lane) {
      const bool leads = rank == group.leader(node, lane);
      if (leads && lane < lanes_out) {
        const ByteRange range = outgoing.at(half).slice(lane, lanes_out);
        steps.push_back({.bytes = range.bytes,
                         .input = range.offset,
                         .rereads_output = true,
                         .coding = Coding::again,
                         .to_far = {group.leader(target, lane)}});
      }
      if (lane < lanes_in) {
        Step step = receive_on_node(group, rank, lane, incoming.at(half).slice(lane, lanes_in));
        if (leads) step.from_far = {group.leader(source, lane)};
        steps.push_back(std::move(step));
      }
    }
  }
  return steps;
}

}  // namespace

void double_up(Plan& plan, const Shape& shape, int rank, const NodeStart& node_start) {
  const Group& group = *shape.group;
  const Seat seat = group.seat(rank);
  if (group.node(seat.node).size() > 1) {
    Step share =
        receive_on_node(group, rank, 0, data_of(seat.node, 1, group.nodes(), node_start).front());
    if (seat.index == 0) {
      share.input = std::exchange(share.output, std::nullopt);
      share.rereads_output = true;
    }
    plan.phases.emplace_back().push_back(std::move(share));
  }
  for (int distance = 1; distance < group.nodes(); distance *= 2) {
    plan.phases.push_back(exchange_round(shape, rank, distance, node_start));
  }
}

Plan plan_doubling(const Shape& shape, int rank) {
  const Group& group = *shape.group;
  const Seat seat = group.seat(rank);
  const auto node = group.node(seat.node);

  Plan plan;
  Phase& gather = plan.phases.emplace_back();
  const ByteRange own = shape.blocks[group.position(seat)];
  Step contribute{.bytes = own.bytes, .input = 0, .coding = Coding::first};
  if (seat.index > 0) {
    contribute.to_near = {node.front()};
    gather.push_back(std::move(contribute));
  } else {
    contribute.output = own.offset;
    gather.push_back(std::move(contribute));
    for (const int neighbour : node.subspan(1)) {
      const ByteRange block = shape.blocks[group.position(group.seat(neighbour))];
      gather.push_back({.bytes = block.bytes, .from_near = {neighbour}, .output = block.offset});
    }
  }
  double_up(plan, shape, rank, [&](int n) { return shape.blocks.start(group.first_position(n)); });
  return plan;
}

}  // namespace venturi
