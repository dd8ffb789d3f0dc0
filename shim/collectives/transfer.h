// One call on our own schedules: from its buffers to a plan, and through the engine.
#pragma once

#include <optional>

#include "algorithms/engine/blocks_by_node.h"
#include "algorithms/engine/engine.h"
#include "config/decide.h"
#include "shim/collectives/filled_blocks.h"
#include "shim/collectives/gathering.h"
#include "shim/collectives/pairwise.h"
#include "shim/comm/channel.h"
#include "shim/runtime/outcome.h"
#include "shim/sites/sender_encoding.h"

namespace venturi {

/// What a call needs beyond its arguments, once the ranks have agreed to take it.
struct TransferSpec {
  /// If not, we carry the whole call.
  [[nodiscard]] bool carries_some_edges() const {
    return is_routed_by_edge(call.collective) && !sizes;
  }

  Call call;
  Action action;
  std::optional<Reduction> reduction;
  /// Where edges are routed one by one.
  Edges edges;
  /// Below the rule's size, but ours all the same. They go as they are.
  Edges small_edges;
  /// In place of edges, in a merged Alltoallv or Alltoallw.
  std::shared_ptr<const BlockSizes> sizes;
  /// For Allgatherv between groups.
  std::vector<std::int64_t> own_blocks;
};

/// Collective, for an Alltoallv or Alltoallw.
std::shared_ptr<const BlockSizes> exchange_sizes(const Invocation& call, Channel& channel);

class Transfer {
 public:
  Transfer(const Invocation& call, Channel& channel);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  [[nodiscard]] const UserBuffer& input() const { return input_; }
  /// At a Bcast's root, its input.
  [[nodiscard]] const UserBuffer& output() const { return output_; }

  /// What this rank may lose in every run. Until then, nothing.
  void allow(const Allowance& allowance) { allowance_ = allowance; }
  [[nodiscard]] const Allowance& allowance() const { return allowance_; }
  /// For the data that its buffers hold now. In a reduction the ranks must still agree on it.
  [[nodiscard]] SenderEncoding own_encoding(const TransferSpec& spec) const;

  Outcome run(const TransferSpec& spec);
  /// Whether the last run was an Allgatherv into blocks that are longer than their messages.
  [[nodiscard]] bool had_room() const { return gathered_.with_room; }

 private:
  Outcome move_data(const TransferSpec& spec, const Stream& output);
  [[nodiscard]] std::shared_ptr<const Plan> find_plan(const TransferSpec& spec) const;
  [[nodiscard]] bool overlaps() const;

  const Invocation& call_;
  Channel& channel_;
  UserBuffer input_;
  UserBuffer output_;
  Allowance allowance_;
  /// As `choose_encoding` takes it.
  std::uint64_t block_divisor_ = 0;
  std::optional<BlocksByNode> output_by_node_;
  GatheredBlocks gathered_;
};

}  // namespace venturi
