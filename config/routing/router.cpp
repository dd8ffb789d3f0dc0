#include "config/routing/router.h"

#include <algorithm>

#include "algorithms/cost.h"

namespace venturi {
namespace {

/// A rule with `op` matches only reductions, and those have no edges.
bool takes_edges_of(const Rule& rule, Collective collective) {
  return rule.match.collectives.has(collective) && rule.match.ops.bits == NameSet::any;
}

bool any_rule_always_bounds_edges(const Policy& policy, Collective collective) {
  return std::ranges::any_of(policy.rules, [&](const Rule& rule) {
    return takes_edges_of(rule, collective) && rule.action.bound.allows_loss() &&
           rule.action.reproducible;
  });
}

/// A call that has been started as ours cannot be handed back to native MPI. In Alltoallv and its
/// kin each sender times only itself. That is too noisy for anything but telling whether a bound
/// pays.
Timed paths_on_the_worker(const Call& call, bool bounded) {
  return !is_routed_by_edge(call.collective) || bounded ? Timed::own_paths : Timed::nothing;
}

}  // namespace

Action on_path(Action action, Path path) {
  if (path != Path::raw) return action;
  action.codec = Codec::raw;
  // A reproducible rule keeps its bound even uncompressed, since the bound sets the size of the
  // chunks and so the order of a sum.
  if (!action.reproducible) action.bound = {};
  return action;
}

std::uint64_t Router::floor(Form form, Collective collective, bool inter, Range ranks, Range nodes,
                            bool merged) const {
  if (mode_ == Mode::off) return never;
  return std::max<std::uint64_t>(
      smallest_accelerated(policy_, collective, inter, ranks, nodes, form, merged), 1);
}

std::uint64_t Router::floor(const Call& call) const {
  return floor(call.form, call.collective, call.inter, Range::exactly(call.ranks),
               Range::exactly(call.nodes));
}

Route Router::route(const Call& call, std::optional<ReducedData> reduced) const {
  Route route = route_by(decide(policy_, call), call, reduced);
  if (route.accelerated() && mode_ == Mode::observe) route.reason = Reason::observing;
  return route;
}

Route Router::route_by(const Decision& decision, const Call& call,
                       std::optional<ReducedData> reduced) const {
  Route route{decision};
  if (!route.accelerated()) return route;
  if (call.form != Form::send && is_reduction(call.collective) && !reduced) {
    route.reason = Reason::unsupported_op;
    return route;
  }
  // Only in a reduction do all ranks know the type, and so whether a bound applies.
  route.bounded =
      (reduced ? bound_for(route.action, reduced->element, call.op) : route.action.bound)
          .allows_loss();

  const Timed allowed = paths_that_timing_may_choose(call, route, reduced);
  const bool is_started = call.form == Form::nonblocking;
  const Timed timed =
      is_started && allowed != Timed::nothing ? paths_on_the_worker(call, route.bounded) : allowed;
  // RDMA switches may reduce in hardware. Where we may not time native MPI, because its bits
  // differ, the built-in rules leave the call to it.
  if (reduced && network_.rdma && timed == Timed::own_paths && !route.bounded &&
      policy_.rules.at(std::size_t(route.rule)).built_in) {
    route.reason = Reason::rdma_network;
  } else if (is_started && allowed == Timed::with_native &&
             link_favours_native(call, route.bounded)) {
    route.reason = Reason::native_is_faster;
  } else if (mode_ == Mode::on) {
    route.timed = timed;
  }
  return route;
}

Timed Router::paths_that_timing_may_choose(const Call& call, const Route& route,
                                           std::optional<ReducedData> reduced) const {
  const Action& action = route.action;
  if (action.codec != Codec::automatic || call.nodes == 1) return Timed::nothing;
  if (call.form == Form::send) return action.reproducible ? Timed::nothing : Timed::with_native;
  if (action.algorithm != Algorithm::automatic || (route.bounded && action.reproducible)) {
    return Timed::nothing;
  }
  // An edge's route and its sender's bound may come from different rules.
  if (is_routed_by_edge(call.collective) &&
      any_rule_always_bounds_edges(policy_, call.collective)) {
    return Timed::nothing;
  }
  const bool with_native =
      !reduced || reduced->native_gives_same_bits || (reduced->floating && !action.reproducible);
  return with_native ? Timed::with_native : Timed::own_paths;
}

/// A start call may not wait, so it cannot hear the result of a race. The link was timed instead.
bool Router::link_favours_native(const Call& call, bool bounded) const {
  if (!is_routed_by_edge(call.collective))
    return link_.favours_native(call.bytes, call.ranks, bounded);
  // No rank knows the size of such a call, so the answer must be the same under all of its rules.
  return std::ranges::all_of(policy_.rules, [&](const Rule& rule) {
    const Action& action = rule.action;
    return rule.is_native() || !rule.match.forms.has(call.form) ||
           !takes_edges_of(rule, call.collective) ||
           (action.codec == Codec::automatic && action.algorithm == Algorithm::automatic &&
            link_.outruns_codec(action.bound.allows_loss()));
  });
}

Route Router::route_of_sender(const Call& own, const Route& largest_edge) const {
  Route route = encoding_of_sender(own, largest_edge);
  route.action.chunk_bytes = edge_chunk_bytes(own);
  return route;
}

Route Router::route_of_merging_sender(Call own, const Route& whole) const {
  own.merged = true;
  Route route = encoding_of_sender(own, whole);
  route.action.algorithm = whole.action.algorithm;
  route.action.chunk_bytes = whole.action.chunk_bytes;
  return route;
}

std::optional<Route> Router::expected_route_of_merging_sender(Call own, int widest_node) const {
  own.merged = true;
  // Otherwise its encoding depends on the other ranks' blocks.
  if (!decide(policy_, own).accelerated()) return std::nullopt;
  const std::optional<Route> whole = merged_route_if_equal(own, widest_node);
  return whole ? std::optional(route_of_merging_sender(own, *whole)) : std::nullopt;
}

Route Router::encoding_of_sender(const Call& own, const Route& largest_edge) const {
  Decision decision = decide(policy_, own);
  // If no rule matches the whole buffer, take the `min_pair_bytes` rule that matched the largest
  // block.
  const bool by_pair = largest_edge.is_taken() &&
                       policy_.rules.at(std::size_t(largest_edge.rule)).match.pair_bytes.min > 0;
  if (decision.rule == Decision::no_rule && by_pair) {
    decision = {Reason::accelerated, largest_edge.rule, largest_edge.action};
  }
  Route route = route_by(decision, own, std::nullopt);
  if (!decision.accelerated()) route.action = {};
  return route;
}

std::optional<Route> Router::merged_route(Call call, const SizeSummary& sizes,
                                          int widest_node) const {
  if (call.form == Form::send || !is_merged_by_agreement(call.collective) || sizes.mean == 0 ||
      !can_merge(std::uint64_t(widest_node), sizes.largest)) {
    return std::nullopt;
  }
  const auto size_of = [&](std::uint64_t block) {
    return size_by_edge(call.collective, block, call.ranks);
  };
  call.merged = true;
  call.bytes = size_of(sizes.mean);
  Route whole = route(call);
  if (!whole.is_taken() ||
      !speaks_for_all_blocks(whole.rule, call, {size_of(sizes.smallest), size_of(sizes.largest)})) {
    return std::nullopt;
  }
  Action& action = whole.action;
  const Choice choice = choose(Collective::alltoall, false, call.nodes, call.bytes,
                               action.algorithm, call.ranks, network_);
  if (choice.algorithm != Algorithm::merged) return std::nullopt;
  action.algorithm = choice.algorithm;
  action.chunk_bytes = choice.chunk_for(action.chunk_bytes, action.codec, action.bound);
  return whole;
}

std::optional<Route> Router::merged_route_if_equal(const Call& call, int widest_node) const {
  return merged_route(call, SizeSummary::of_equal(call.bytes / std::uint64_t(call.ranks)),
                      widest_node);
}

/// A merged call carries every block. So none may belong to another rule of the user's, or be too
/// small for one that counts by the pair.
bool Router::speaks_for_all_blocks(int rule, Call call, Range sizes) const {
  const auto takes_any = [&](const Rule& other) {
    call.bytes = std::clamp(other.match.bytes.max, sizes.min, sizes.max);
    return !other.built_in && mismatch(other.match, call) == Mismatch::none;
  };
  const auto own = policy_.rules.begin() + rule;
  if (sizes.max > own->match.bytes.max || std::any_of(policy_.rules.begin(), own, takes_any)) {
    return false;
  }
  call.bytes = sizes.min;
  return own->built_in || own->match.link_bytes.min > 0 ||
         mismatch(own->match, call) == Mismatch::none;
}

/// Both ends of an edge must cut it alike, whatever else they exchange, so the rule for the
/// smallest accelerated edge sets the chunks of all.
std::uint64_t Router::edge_chunk_bytes(Call call) const {
  call.bytes = floor(call);
  const Action common = decide(policy_, call).action;
  return choose(call.collective, call.inter, call.nodes, call.bytes, Algorithm::direct, call.ranks,
                network_)
      .chunk_for(common.chunk_bytes, common.codec, common.bound);
}

bool Router::is_timed_if_lossless(const Call& call, Route route) const {
  route.action.bound = {};
  return route_by(route, call, std::nullopt).timed != Timed::nothing;
}

bool Router::may_go_native_by_link(const Call& call, std::optional<ReducedData> reduced) const {
  return paths_that_timing_may_choose(call, route(call, reduced), reduced) == Timed::with_native;
}

bool Router::is_asked_for(const Call& smallest) const {
  if (smallest.bytes == 1) return true;
  const Decision decision = decide(policy_, smallest);
  if (!decision.accelerated()) return false;
  const Rule& rule = policy_.rules.at(std::size_t(decision.rule));
  return !rule.built_in && rule.match.collectives.bits != NameSet::any;
}

}  // namespace venturi
