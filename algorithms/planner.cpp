#include "algorithms/planner.h"

#include <algorithm>

namespace venturi {

const Group& Planner::participants(int root) {
  if (!participants_ || participants_->ranks().back() != root) {
    participants_ = (root == rank_ ? peers() : local_).with(root);
  }
  return *participants_;
}

Shape Planner::shape_of(const PlanRequest& request) {
  const Collective collective = request.collective;
  const bool has_bystanders =
      size_known_to(collective, remote_.has_value()) == SizeKnownTo::participants;
  Shape shape{.collective = collective,
              .network = network_,
              .group = has_bystanders ? &participants(request.root) : &local_,
              .bytes = std::max(request.sent_block_bytes, request.received_block_bytes),
              .root = request.root,
              .root_contributes = !remote_,
              .round_root = request.round_root,
              .bounded = request.content == ChunkContent::bounded,
              .in_place = request.in_place};
  if (gathers_to_all(collective) && remote_) {
    shape.remote = &*remote_;
    shape.blocks = Blocks::equal(local_.size(), request.sent_block_bytes);
    shape.remote_blocks = Blocks::equal(remote_->size(), request.received_block_bytes);
  } else {
    shape.blocks = Blocks::equal(local_.size(), request.received_block_bytes);
  }
  if (!request.idle.empty()) {
    const auto sink = is_rooted(collective) ? std::optional(request.root) : std::nullopt;
    shape.parts = split_by_contributors(local_, request.idle, shape.bytes, sink);
    if (!skipping_pays(shape, request.algorithm)) shape.parts.clear();
  }
  return shape;
}

std::shared_ptr<const Plan> Planner::plan(const PlanRequest& request, Shape shape) const {
  const Choice choice = choose(shape, request.bytes, request.algorithm);
  shape.algorithm = choice.algorithm;
  shape.chunk_bytes = choice.chunk_for(request.chunk_bytes, request.content);
  return std::make_shared<const Plan>(make_plan(shape, rank_));
}

std::shared_ptr<const Plan> Planner::plan(const PlanRequest& request) {
  auto found = std::ranges::find(kept_, request, &Kept::request);
  if (found == kept_.end()) {
    Kept made{request, plan(request, shape_of(request))};
    if (kept_.size() == most_plans) kept_.pop_back();
    found = kept_.insert(kept_.end(), std::move(made));
  }
  std::rotate(kept_.begin(), found, found + 1);
  return kept_.front().plan;
}

}  // namespace venturi
