#include "config/lint.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "algorithms/cost.h"
#include "config/text.h"

namespace venturi {
namespace {

/// Calls that differ only in bytes, ranks and nodes.
struct Kind {
  Collective collective;
  bool inter;
  Op op;
};

bool covers(const Match& match, Kind kind) {
  return match.collectives.has(kind.collective) && match.communicators.has(kind.inter) &&
         (is_reduction(kind.collective) ? match.ops.has(kind.op) : match.ops.bits == NameSet::any);
}

std::vector<Kind> kinds_of(const Match& match) {
  std::vector<Kind> kinds;
  for (std::size_t index = 0; index < collective_names.size(); ++index) {
    const auto collective = Collective(index);
    for (std::size_t op = 0; op < (is_reduction(collective) ? op_names.size() : 1); ++op) {
      for (const bool inter : {false, true}) {
        const Kind kind{collective, inter, Op(op)};
        if (covers(match, kind)) kinds.push_back(kind);
      }
    }
  }
  return kinds;
}

/// Bytes, ranks and nodes.
using Box = std::array<Range, 3>;

Box box_of(const Match& match) { return {match.bytes, match.ranks, match.nodes}; }

bool holds_no_call(const Box& box) {
  const auto& [bytes, ranks, nodes] = box;
  return std::max<std::uint64_t>(nodes.min, 1) > std::min(nodes.max, ranks.max);
}

/// Adds the parts of `box` that lie outside `taken`, and says whether the two met.
bool subtract(Box box, const Box& taken, std::vector<Box>& rest) {
  for (std::size_t axis = 0; axis < box.size(); ++axis) {
    if (box[axis].max < taken[axis].min || box[axis].min > taken[axis].max) {
      rest.push_back(box);
      return false;
    }
  }
  for (std::size_t axis = 0; axis < box.size(); ++axis) {
    if (box[axis].min < taken[axis].min) {
      rest.emplace_back(box)[axis].max = taken[axis].min - 1;
      box[axis].min = taken[axis].min;
    }
    if (box[axis].max > taken[axis].max) {
      rest.emplace_back(box)[axis].min = taken[axis].max + 1;
      box[axis].max = taken[axis].max;
    }
  }
  return true;
}

/// The lines of the earlier rules that together take every call of `rule`; none if a call is left,
/// or if the rules cut its calls into too many pieces to tell quickly.
std::set<int> shadowing_lines(const Rule& rule, std::span<const Kind> kinds,
                              std::span<const Rule> earlier) {
  constexpr std::size_t most_pieces = 64;
  std::set<int> lines;
  std::vector<Box> rest;
  for (const Kind kind : kinds) {
    std::vector<Box> left{box_of(rule.match)};
    for (const Rule& other : earlier) {
      if (left.empty() || left.size() > most_pieces) break;
      if (!covers(other.match, kind)) continue;
      // The calls that it leaves for their small pairs form no box, so assume that it takes none.
      if (is_direct(kind.collective) && other.match.pair_bytes.min > rule.match.pair_bytes.min) {
        continue;
      }
      rest.clear();
      for (const Box& box : left) {
        if (subtract(box, box_of(other.match), rest)) lines.insert(other.line);
      }
      std::erase_if(rest, holds_no_call);
      left.swap(rest);
    }
    if (!left.empty()) return {};
  }
  return lines;
}

/// Empty if some call reaches the rule. Leaves in `kinds` those that can be accelerated.
std::string why_unreachable(const Rule& rule, std::vector<Kind>& kinds,
                            std::span<const Rule> earlier) {
  if (kinds.empty()) return "it states an op, but none of its collectives is a reduction";
  std::erase_if(kinds,
                [](Kind kind) { return kind.inter && !has_inter_schedule(kind.collective); });
  if (kinds.empty()) {
    return "on an inter-communicator only bcast, reduce, allgather and allgatherv reach the policy";
  }
  if (holds_no_call(box_of(rule.match))) {
    return "every call has at least one node, and at least as many ranks as nodes";
  }
  const std::set<int> lines = shadowing_lines(rule, kinds, earlier);
  if (lines.empty()) return {};
  return fmt::format("all its calls are taken earlier, at line{} {}", lines.size() == 1 ? "" : "s",
                     fmt::join(lines, ", "));
}

/// The rule's collectives that lack its algorithm. A rule for every collective is content if one
/// has it.
std::set<std::string_view> lacking_algorithm(const Rule& rule, std::span<const Kind> kinds) {
  const Algorithm wanted = rule.action.algorithm;
  if (wanted == Algorithm::automatic || wanted == Algorithm::native) return {};
  constexpr int some_nodes = 8;
  std::set<std::string_view> lacking;
  for (const Kind kind : kinds) lacking.insert(name(kind.collective));
  for (const Kind kind : kinds) {
    if (choose(kind.collective, kind.inter, some_nodes, max_chunk_bytes, wanted, some_nodes)
            .algorithm != wanted) {
      continue;
    }
    if (rule.match.collectives.bits == NameSet::any) return {};
    lacking.erase(name(kind.collective));
  }
  return lacking;
}

std::string why_bound_is_idle(const Rule& rule, std::span<const Kind> kinds) {
  if (!rule.stated_bound().allows_loss()) return {};
  if (rule.is_native()) return "the rule is native";
  if (rule.action.codec == Codec::raw || rule.action.codec == Codec::lz4) {
    return fmt::format("the codec {} is lossless", name(rule.action.codec));
  }
  if (rule.states_zero_bound()) return "all bounds hold, and the one that is 0 allows no loss";
  if (rule.match.bytes.max < smallest_bounded_bytes) {
    return fmt::format("calls under {} are always lossless", exact_size(smallest_bounded_bytes));
  }
  const bool may_lose =
      std::any_of(kinds.begin(), kinds.end(), [](Kind kind) { return may_be_lossy(kind.op); });
  return may_lose ? "" : "of the reductions only sum, min and max can be lossy";
}

}  // namespace

std::vector<std::string> lint_last(std::span<const Rule> rules) {
  const Rule& rule = rules.back();
  const std::span<const Rule> earlier = rules.first(rules.size() - 1);
  std::vector<Kind> kinds = kinds_of(rule.match);
  if (const std::string why = why_unreachable(rule, kinds, earlier); !why.empty()) {
    return {"can never match: " + why};
  }
  std::vector<std::string> findings;
  if (const auto lacking = lacking_algorithm(rule, kinds); !lacking.empty()) {
    findings.push_back(
        fmt::format("names the algorithm {}, which does not serve {} here; another takes its place",
                    name(rule.action.algorithm), fmt::join(lacking, ", ")));
  }
  if (const std::string why = why_bound_is_idle(rule, kinds); !why.empty()) {
    findings.push_back("has a bound that never applies: " + why);
  }
  if (rule.match.pair_bytes.min > 0 && std::none_of(kinds.begin(), kinds.end(), [](Kind kind) {
        return is_direct(kind.collective);
      })) {
    findings.emplace_back("states min_pair_bytes, but none of its calls is a pairwise exchange");
  }
  const auto namesake = std::find_if(earlier.begin(), earlier.end(),
                                     [&](const Rule& other) { return other.name == rule.name; });
  if (namesake != earlier.end()) {
    findings.push_back(fmt::format(
        "has the name of the rule at line {}, so reports cannot tell them apart", namesake->line));
  }
  return findings;
}

}  // namespace venturi
