// What the policy says about a call whose edges are routed one by one, beyond each edge's route.
#pragma once

#include <algorithm>
#include <cstdint>

#include "algorithms/cost.h"
#include "config/policy.h"

namespace venturi {

/// A bound is the sender's affair, and follows from the one size that it knows: that of its `own`
/// largest buffer. Only a rule that counts by the pair needs no more than the largest edge.
inline Decision decide_for_sender(const Policy& policy, const Call& own,
                                  const Decision& largest_edge) {
  const Decision decision = decide(policy, own);
  const bool by_pair = largest_edge.accelerated() &&
                       policy.rules.at(std::size_t(largest_edge.rule)).match.pair_bytes.min > 0;
  return decision.rule == Decision::no_rule && by_pair ? largest_edge : decision;
}

/// Whether the policy has no threshold for such calls, or takes the `smallest` of them by a rule of
/// the user's that names the collective. Only then may we make its small calls wait for other
/// ranks.
inline bool is_asked_for(const Policy& policy, const Call& smallest) {
  if (smallest.bytes == 1) return true;
  const Decision decision = decide(policy, smallest);
  if (!decision.accelerated()) return false;
  const Rule& rule = policy.rules.at(std::size_t(decision.rule));
  return !rule.built_in && rule.match.collectives.bits != NameSet::any;
}

/// Both ends of an edge must cut it alike, whatever else they exchange, so the rule for the
/// smallest accelerated edge sets the chunks of all.
inline std::uint64_t edge_chunk_bytes(const Policy& policy, Call call, const Network& network) {
  const auto exactly = [](int count) { return Range{std::uint64_t(count), std::uint64_t(count)}; };
  call.bytes = std::max<std::uint64_t>(
      1, smallest_accelerated(policy, call.collective, call.inter, exactly(call.ranks),
                              exactly(call.nodes), call.form));
  const Action common = decide(policy, call).action;
  return choose(call.collective, call.inter, call.nodes, call.bytes, Algorithm::direct, call.ranks,
                network)
      .chunk_for(common.chunk_bytes, common.codec, common.bound);
}

}  // namespace venturi
