// Scatter, Gather and Alltoall(v), `direct`: every block has one receiver and goes straight to it,
// encoded if it leaves the node.
//
// Cost for m bytes in the largest buffer: m (P - 1) / P with one latency, and a message for each
// block. Restrictions: none.

#include "algorithms/schedules/schedules.h"

namespace venturi {
namespace {

bool on_one_node(const Shape& shape, int a, int b) {
  return shape.group->seat(a).node == shape.group->seat(b).node;
}

Step send(const Shape& shape, int rank, int peer, ByteRange block) {
  Step step{.bytes = block.bytes, .input = block.offset};
  if (on_one_node(shape, rank, peer)) {
    step.to_near = {peer};
  } else {
    step.to_far = {peer};
    step.coding = Coding::first;
  }
  return step;
}

Step receive(const Shape& shape, int rank, int peer, ByteRange block) {
  Step step{.bytes = block.bytes, .output = block.offset};
  (on_one_node(shape, rank, peer) ? step.from_near : step.from_far) = {peer};
  return step;
}

Step keep(const Shape& shape, ByteRange from, ByteRange to) {
  return {.bytes = shape.in_place ? 0 : from.bytes, .input = from.offset, .output = to.offset};
}

ByteRange block_of(const Shape& shape, int rank) { return {rank * shape.bytes, shape.bytes}; }

}  // namespace

Plan plan_scatter(const Shape& shape, int rank) {
  Plan plan;
  Phase& steps = plan.phases.emplace_back();
  if (rank != shape.root) {
    steps.push_back(receive(shape, rank, shape.root, block_of(shape, 0)));
    return plan;
  }
  for (const int peer : shape.group->ranks()) {
    if (peer != rank) steps.push_back(send(shape, rank, peer, block_of(shape, peer)));
  }
  steps.push_back(keep(shape, block_of(shape, rank), block_of(shape, 0)));
  return plan;
}

Plan plan_gather(const Shape& shape, int rank) {
  Plan plan;
  Phase& steps = plan.phases.emplace_back();
  if (rank != shape.root) {
    steps.push_back(send(shape, rank, shape.root, block_of(shape, 0)));
    return plan;
  }
  for (const int peer : shape.group->ranks()) {
    if (peer != rank) steps.push_back(receive(shape, rank, peer, block_of(shape, peer)));
  }
  steps.push_back(keep(shape, block_of(shape, 0), block_of(shape, rank)));
  return plan;
}

Plan plan_alltoall(const Shape& shape, int rank) {
  Plan plan{.paced = true};
  Phase& steps = plan.phases.emplace_back();
  const int ranks = shape.group->size();
  // Ranks meet in pairs and send first, so that in place a chunk is read before it is overwritten.
  for (int round = 0; round < ranks; ++round) {
    const int peer = (round - rank + ranks) % ranks;
    if (peer == rank) {
      steps.push_back(keep(shape, shape.blocks[rank], shape.remote_blocks[rank]));
    } else {
      steps.push_back(send(shape, rank, peer, shape.blocks[peer]));
      steps.push_back(receive(shape, rank, peer, shape.remote_blocks[peer]));
    }
  }
  return plan;
}

}  // namespace venturi
