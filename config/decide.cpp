#include "config/decide.h"

#include <algorithm>
#include <climits>

#include "config/policy.h"

namespace venturi {
namespace {

bool overlap(Range a, Range b) { return a.min <= b.max && b.min <= a.max; }

bool covers(Range outer, Range inner) { return outer.min <= inner.min && inner.max <= outer.max; }

/// The size from which a call has pairs as large as `match` asks.
std::uint64_t bytes_for_pairs(const Match& match, Form form, Collective collective,
                              std::uint64_t ranks) {
  if (form == Form::send || !is_direct(collective)) return 0;
  const int most_ranks = int(std::clamp<std::uint64_t>(ranks, 1, INT_MAX));
  std::uint64_t bytes = 0;
  const bool overflows =
      __builtin_mul_overflow(match.pair_bytes.min, size_by_edge(collective, 1, most_ranks), &bytes);
  return overflows ? UINT64_MAX : bytes;
}

/// The size from which a call sends as much from one node to another as `match` asks. Each of a
/// node's ranks / nodes ranks sends bytes / nodes there.
std::uint64_t bytes_for_links(const Match& match, Form form, Collective collective,
                              std::uint64_t ranks, std::uint64_t nodes) {
  if (match.link_bytes.min == 0 || form == Form::send || !is_all_to_all(collective)) return 0;
  __extension__ using Wide = unsigned __int128;
  ranks = std::clamp<std::uint64_t>(ranks, 1, INT_MAX);
  nodes = std::clamp<std::uint64_t>(nodes, 1, INT_MAX);
  const Wide bytes = (Wide(match.link_bytes.min) * nodes * nodes + ranks - 1) / ranks;
  return std::uint64_t(std::min<Wide>(bytes, UINT64_MAX));
}

/// Alltoallv and Alltoallw need more than `for_links`. A block that travels on its own must repay a
/// message, and merged ones the exchange of their sizes, which doubles the messages.
std::uint64_t bytes_for_listed_blocks(const Match& match, const Call& call,
                                      std::uint64_t for_links) {
  constexpr std::uint64_t ample_block = 8192;
  if (call.form == Form::send || !is_merged_by_agreement(call.collective)) return 0;
  const std::uint64_t alone =
      size_by_edge(call.collective, std::min(match.link_bytes.min / 4, ample_block), call.ranks);
  return call.merged && for_links < alone / 2 ? 2 * for_links : alone;
}

bool has_no_schedule(Form form, Collective collective, bool inter) {
  return form != Form::send && inter && !has_inter_schedule(collective);
}

/// A sender's bound reaches every block that we carry for it. So where a rule with a bound does not
/// count by the link, the blocks that only the built-in rule for links would take stay native.
void keep_bounds_from_small_blocks(Policy& policy) {
  std::uint32_t bounded = 0;
  for (Rule& rule : policy.rules) {
    const bool by_link = rule.match.link_bytes.min > 0;
    if (rule.built_in && by_link) {
      rule.match.collectives.bits &= ~(bounded & collectives_that(is_merged_by_agreement).bits);
    } else if (!by_link && rule.action.bound.allows_loss() && !rule.built_in &&
               !rule.has_variables_bound && rule.match.ops.bits == NameSet::any) {
      bounded |= rule.match.collectives.bits;
    }
  }
}

/// Why an accelerating rule missed a call, in the user's terms.
Reason near_miss(Mismatch failed, const Call& call) {
  if (failed == Mismatch::min_bytes || failed == Mismatch::min_pair_bytes ||
      failed == Mismatch::min_link_bytes)
    return Reason::small;
  if (failed == Mismatch::min_ranks && call.ranks == 1) return Reason::single_rank;
  if (failed == Mismatch::min_nodes && call.nodes == 1) return Reason::single_node;
  return Reason::no_rule;
}

}  // namespace

Bound bound_for(const Action& action, Element element, std::optional<Op> op) {
  if (element == Element::bytes && action.may_bound_bytes && !op) return action.bound;
  const bool applies = action.lossy_types.has(element) && (!op || may_be_lossy(*op));
  return applies ? action.bound : Bound{};
}

std::string_view name(Reason reason) { return reason_names.at(std::size_t(reason)); }

std::string name(const Call& call) {
  if (call.form == Form::send) return "send";
  if (call.form == Form::other) return std::string(activity_names.at(std::size_t(call.activity)));
  return std::string(call.form == Form::nonblocking ? "i" : "").append(name(call.collective));
}

bool holds_for(const Rule& rule, const Program& program) {
  return !rule.programs || std::ranges::any_of(*rule.programs, [&](const std::string& name) {
    return name == program.executable || name == program.script;
  });
}

Policy for_program(Policy policy, const Program& program) {
  std::erase_if(policy.rules, [&](const Rule& rule) { return !holds_for(rule, program); });
  return policy;
}

bool lists(const Policy& policy, int job_size) {
  return std::ranges::any_of(policy.rules, [=](const Rule& rule) { return rule.lists(job_size); });
}

Policy for_job_size(Policy policy, int job_size) {
  const auto is_for_others = [=](const Rule& r) { return r.is_for_other_sizes(job_size); };
  if (lists(policy, job_size)) std::erase_if(policy.rules, is_for_others);
  for (Rule& rule : policy.rules) {
    if (!is_for_others(rule)) continue;
    // What its bytes hold was not tried on this size, whoever gives the bound.
    for (Site& site : rule.sites) site.bytes_as = Element::bytes;
    rule.action.may_bound_bytes = false;
    if (rule.has_variables_bound) continue;
    static_cast<StatedBounds&>(rule) = {};
    rule.sites.clear();
    rule.action.by_site = false;
    rule.action.bound = rule.own_bound = {};
  }
  keep_bounds_from_small_blocks(policy);
  return policy;
}

Mismatch mismatch(const Match& match, const Call& call) {
  const bool is_send = call.form == Form::send;
  if (!match.forms.has(call.form)) {
    if (is_send) return Mismatch::point_to_point;
    return call.form == Form::nonblocking ? Mismatch::nonblocking : Mismatch::collective;
  }
  if (!is_send && !match.collectives.has(call.collective)) return Mismatch::collective;
  if (!match.communicators.has(call.inter)) return Mismatch::communicator;
  if (match.ops.bits != NameSet::any && !(call.op && match.ops.has(*call.op))) return Mismatch::op;
  if (std::uint64_t(call.ranks) < match.ranks.min) return Mismatch::min_ranks;
  if (std::uint64_t(call.ranks) > match.ranks.max) return Mismatch::max_ranks;
  if (std::uint64_t(call.nodes) < match.nodes_for(call.form).min) return Mismatch::min_nodes;
  if (std::uint64_t(call.nodes) > match.nodes.max) return Mismatch::max_nodes;
  if (call.bytes < match.bytes_for(call.form).min) return Mismatch::min_bytes;
  if (call.bytes > match.bytes.max) return Mismatch::max_bytes;
  if (call.bytes < bytes_for_pairs(match, call.form, call.collective, std::uint64_t(call.ranks))) {
    return Mismatch::min_pair_bytes;
  }
  const std::uint64_t for_links = bytes_for_links(
      match, call.form, call.collective, std::uint64_t(call.ranks), std::uint64_t(call.nodes));
  if (call.bytes < std::max(for_links, bytes_for_listed_blocks(match, call, for_links))) {
    return Mismatch::min_link_bytes;
  }
  return Mismatch::none;
}

Decision decide(const Policy& policy, const Call& call) {
  if (call.form == Form::other) return {.reason = Reason::not_handled};
  if (has_no_schedule(call.form, call.collective, call.inter))
    return {.reason = Reason::no_schedule};
  Reason reason = Reason::no_rule;
  for (std::size_t index = 0; index < policy.rules.size(); ++index) {
    const Rule& rule = policy.rules[index];
    const Mismatch failed = mismatch(rule.match, call);
    if (failed == Mismatch::none) {
      Decision decision{rule.is_native() ? Reason::native_rule : Reason::accelerated, int(index),
                        rule.action};
      if (call.bytes < smallest_bounded_bytes) decision.action.bound = {};
      return decision;
    }
    // Size is the last obstacle, so a rule that fails on it alone came nearest.
    const Reason missed = rule.is_native() ? Reason::no_rule : near_miss(failed, call);
    if (reason == Reason::no_rule || missed == Reason::small) reason = missed;
  }
  return {.reason = reason};
}

std::uint64_t smallest_accelerated(const Policy& policy, Collective collective, bool inter,
                                   Range ranks, Range nodes, Form form, bool merged) {
  std::uint64_t smallest = UINT64_MAX;
  if (has_no_schedule(form, collective, inter)) return smallest;
  const bool is_send = form == Form::send;
  std::uint64_t native_below = 0;
  for (const Rule& rule : policy.rules) {
    const Match& match = rule.match;
    const bool any_op = match.ops.bits == NameSet::any;
    if (!match.forms.has(form) || !(is_send || match.collectives.has(collective)) ||
        !match.communicators.has(inter) || !overlap(match.ranks, ranks) ||
        !overlap(match.nodes_for(form), nodes) ||
        (!any_op && (is_send || !is_reduction(collective)))) {
      continue;
    }
    // To stay a lower bound, take the rank count at which the rule leaves the least to native MPI.
    const std::uint64_t at_ranks =
        rule.is_native() ? ranks.max : std::max(ranks.min, match.ranks.min);
    const std::uint64_t for_links =
        rule.is_native() ? bytes_for_links(match, form, collective, ranks.min, nodes.max)
                         : bytes_for_links(match, form, collective, ranks.max,
                                           std::max(nodes.min, match.nodes.min));
    const Call kind{.collective = collective,
                    .ranks = int(std::min<std::uint64_t>(at_ranks, INT_MAX)),
                    .form = form,
                    .merged = merged};
    const std::uint64_t first =
        std::max({match.bytes_for(form).min, bytes_for_pairs(match, form, collective, at_ranks),
                  for_links, bytes_for_listed_blocks(match, kind, for_links), native_below});
    if (first > match.bytes.max) continue;
    if (!rule.is_native()) {
      smallest = std::min(smallest, first);
    } else if (any_op && first == native_below && covers(match.ranks, ranks) &&
               covers(match.nodes_for(form), nodes)) {
      if (match.bytes.max == UINT64_MAX) break;
      native_below = match.bytes.max + 1;
    }
  }
  return smallest;
}

bool takes(const Policy& policy, Form form) {
  return std::any_of(policy.rules.begin(), policy.rules.end(), [form](const Rule& rule) {
    return !rule.is_native() && rule.match.forms.has(form);
  });
}

}  // namespace venturi
