#include "config/lint.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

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
  Form form;
};

bool covers(const Match& match, Kind kind) {
  if (!match.forms.has(kind.form)) return false;
  if (kind.form == Form::send) {
    return match.communicators.has(kind.inter) && match.ops.bits == NameSet::any;
  }
  return match.collectives.has(kind.collective) && match.communicators.has(kind.inter) &&
         (is_reduction(kind.collective) ? match.ops.has(kind.op) : match.ops.bits == NameSet::any);
}

std::vector<Kind> kinds_of(const Match& match, Form form) {
  std::vector<Kind> kinds;
  for (const Collective collective :
       std::span(collectives).first(form == Form::send ? 1 : collectives.size())) {
    for (std::size_t op = 0; op < (is_reduction(collective) ? op_names.size() : 1); ++op) {
      for (const bool inter : {false, true}) {
        const Kind kind{collective, inter, Op(op), form};
        if (covers(match, kind)) kinds.push_back(kind);
      }
    }
  }
  return kinds;
}

/// Bytes, ranks and nodes.
using Box = std::array<Range, 3>;

Box box_of(const Match& match, Form form) {
  Range nodes = match.nodes_for(form);
  if (form == Form::send) nodes.max = std::min<std::uint64_t>(nodes.max, 2);
  return {match.bytes_for(form), match.ranks, nodes};
}

bool holds_wherever(const Rule& rule, const Rule& other) {
  // A size that `other` lists has rules of its own, and `rule` is not among them.
  if (rule.job_ranks && other.job_ranks &&
      !std::ranges::includes(*rule.job_ranks, *other.job_ranks)) {
    return false;
  }
  if (!other.programs) return !rule.programs;
  return std::all_of(other.programs->begin(), other.programs->end(),
                     [&](const std::string& program) { return holds_for(rule, {program}); });
}

bool share_a_job_size(const Rule& rule, const Rule& other) {
  return !rule.job_ranks || !other.job_ranks ||
         std::ranges::any_of(*rule.job_ranks, [&](int size) { return other.lists(size); });
}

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
    std::vector<Box> left{box_of(rule.match, kind.form)};
    for (const Rule& other : earlier) {
      if (left.empty() || left.size() > most_pieces) break;
      if (!covers(other.match, kind) || !holds_wherever(other, rule)) continue;
      // The calls that it leaves for their small pairs form no box, so assume that it takes none.
      if (is_direct(kind.collective) && other.match.pair_bytes.min > rule.match.pair_bytes.min) {
        continue;
      }
      if (is_all_to_all(kind.collective) &&
          other.match.link_bytes.min > rule.match.link_bytes.min) {
        continue;
      }
      rest.clear();
      for (const Box& box : left) {
        if (subtract(box, box_of(other.match, kind.form), rest)) lines.insert(other.line);
      }
      std::erase_if(rest, holds_no_call);
      left.swap(rest);
    }
    if (!left.empty()) return {};
  }
  return lines;
}

std::string why_no_send_matches(const Match& match) {
  if (match.ops.bits != NameSet::any) return "a send has no op";
  if (match.min_send_nodes > 2) return "a send counts as 2 nodes at most";
  if (match.min_send_nodes > match.nodes.max) return "a send within a node needs min_nodes = 1";
  if (match.min_send_bytes <= match.bytes.max) return {};
  return fmt::format("sends start at {} unless min_bytes is given",
                     exact_size(match.min_send_bytes));
}

/// Empty if some call of this form reaches the rule. Leaves in `kinds` those that can be
/// accelerated.
std::string why_unreachable(const Rule& rule, Form form, std::vector<Kind>& kinds,
                            std::span<const Rule> earlier) {
  if (form == Form::send) {
    if (std::string why = why_no_send_matches(rule.match); !why.empty()) return why;
  }
  if (kinds.empty()) return "it states an op, but none of its collectives is a reduction";
  std::erase_if(kinds, [](Kind kind) {
    return kind.form != Form::send && kind.inter && !has_inter_schedule(kind.collective);
  });
  if (kinds.empty()) {
    return "on an inter-communicator only bcast, reduce, allgather and allgatherv reach the policy";
  }
  if (holds_no_call(box_of(rule.match, form))) {
    return "every call has at least one node, and at least as many ranks as nodes";
  }
  const std::set<int> lines = shadowing_lines(rule, kinds, earlier);
  if (lines.empty()) return {};
  return fmt::format("all {} calls are taken earlier, at line{} {}",
                     form == Form::blocking ? "its" : "such", lines.size() == 1 ? "" : "s",
                     fmt::join(lines, ", "));
}

/// The rule's collectives that lack its algorithm. A rule for every collective is content if one
/// has it.
std::set<std::string_view> lacking_algorithm(const Rule& rule, std::span<const Kind> kinds) {
  const Algorithm wanted = rule.action.algorithm;
  if (wanted == Algorithm::automatic || wanted == Algorithm::native) return {};
  // Few enough for every algorithm.
  constexpr int some_nodes = 8;
  std::set<std::string_view> lacking;
  for (const Kind kind : kinds) {
    if (kind.form != Form::send) lacking.insert(name(kind.collective));
  }
  for (const Kind kind : kinds) {
    if (kind.form == Form::send ||
        choose(is_all_to_all(kind.collective) ? Collective::alltoall : kind.collective, kind.inter,
               some_nodes, max_chunk_bytes, wanted, 2 * some_nodes, {})
                .algorithm != wanted) {
      continue;
    }
    if (rule.match.collectives.bits == NameSet::any) return {};
    lacking.erase(name(kind.collective));
  }
  return lacking;
}

/// `stated` is the rule itself, or one of its sites.
std::string why_bound_is_idle(const Rule& rule, const StatedBounds& stated,
                              std::span<const Kind> kinds) {
  if (!stated.stated_bound().allows_loss()) return {};
  if (rule.is_native()) return "the rule is native";
  if (rule.action.codec == Codec::raw || rule.action.codec == Codec::lz4) {
    return fmt::format("the codec {} is lossless", name(rule.action.codec));
  }
  if (stated.states_zero_bound()) return "all bounds hold, and the one that is 0 allows no loss";
  if (rule.match.bytes.max < smallest_bounded_bytes) {
    return fmt::format("calls under {} are always lossless", exact_size(smallest_bounded_bytes));
  }
  if (const auto is_too_small =
          [&](std::uint64_t size) {
            return size < std::max(rule.match.ranks.min, rule.match.nodes.min);
          };
      rule.job_ranks && std::ranges::all_of(*rule.job_ranks, is_too_small)) {
    return "no size in job_ranks reaches min_ranks and min_nodes";
  }
  const bool may_lose =
      std::any_of(kinds.begin(), kinds.end(), [](Kind kind) { return may_be_lossy(kind.op); });
  return may_lose ? "" : "of the reductions only sum, min and max can be lossy";
}

/// Whether `earlier` matches every caller that `place` does, as far as that is plain.
bool includes(const Place& earlier, const Place& place) {
  return earlier == place ||
         (earlier.names_module(place.module) && !earlier.offset && earlier.symbol.empty());
}

std::string why_site_is_idle(const Rule& rule, const Site& site, std::span<const Kind> kinds) {
  const auto is_taken_earlier = [&](const Place& place) {
    return std::any_of(rule.sites.data(), &site, [&](const Site& other) {
      return std::ranges::any_of(other.called_from, [&](auto& p) { return includes(p, place); });
    });
  };
  if (std::ranges::all_of(site.called_from, is_taken_earlier)) {
    return "earlier sites take all its places";
  }
  if (!site.states_bound() && !rule.states_bound()) return "neither it nor the rule has a bound";
  const auto is_lossy = [&](Element real) {
    return site.lossy_types.has(real) && rule.action.lossy_types.has(real);
  };
  if (!is_lossy(Element::f32) && !is_lossy(Element::f64)) {
    return "its lossy_types and the rule's have no type in common";
  }
  if (is_floating(site.bytes_as) && !is_lossy(site.bytes_as)) {
    return "lossy_types leaves out the type that bytes_as names";
  }
  return why_bound_is_idle(rule, site, kinds);
}

std::string why_nothing_is_timed(const Rule& rule) {
  if (rule.is_native()) return "the rule is native";
  if (rule.action.algorithm != Algorithm::automatic || rule.action.codec != Codec::automatic) {
    return "timing chooses only where algorithm and codec are auto";
  }
  return rule.match.nodes.max < 2 ? "nothing is timed within one node" : "";
}

}  // namespace

std::vector<std::string> lint_last(std::span<const Rule> rules) {
  const Rule& rule = rules.back();
  if (rule.only_lists_sizes()) return {};
  const std::span<const Rule> earlier = rules.first(rules.size() - 1);
  std::vector<Kind> kinds = kinds_of(rule.match, Form::blocking);
  const std::string why_not_blocking = why_unreachable(rule, Form::blocking, kinds, earlier);
  if (!why_not_blocking.empty()) kinds.clear();
  std::vector<std::string> findings;
  for (const auto& [form, key] :
       {std::pair(Form::nonblocking, "nonblocking"), std::pair(Form::send, "point_to_point")}) {
    if (!rule.match.forms.has(form)) continue;
    std::vector<Kind> more = kinds_of(rule.match, form);
    if (const std::string why = why_unreachable(rule, form, more, earlier); why.empty()) {
      kinds.insert(kinds.end(), more.begin(), more.end());
    } else {
      findings.push_back(fmt::format("states {} to no effect: {}", key, why));
    }
  }
  if (kinds.empty()) return {"can never match: " + why_not_blocking};
  if (const std::string why = why_nothing_is_timed(rule);
      !rule.action.reproducible && !why.empty()) {
    findings.push_back("states reproducible = false to no effect: " + why);
  }
  if (const auto lacking = lacking_algorithm(rule, kinds); !lacking.empty()) {
    findings.push_back(
        fmt::format("names the algorithm {}, which does not serve {} here; another takes its place",
                    name(rule.action.algorithm), fmt::join(lacking, ", ")));
  }
  if (const std::string why = why_bound_is_idle(rule, rule, kinds); !why.empty()) {
    findings.push_back("has a bound that never applies: " + why);
  }
  for (const Site& site : rule.sites) {
    if (const std::string why = why_site_is_idle(rule, site, kinds); !why.empty()) {
      findings.push_back(fmt::format("has a site at line {} to no effect: {}", site.line, why));
    }
  }
  if (rule.match.pair_bytes.min > 0 && std::none_of(kinds.begin(), kinds.end(), [](Kind kind) {
        return is_direct(kind.collective);
      })) {
    findings.emplace_back("states min_pair_bytes, but none of its calls is a pairwise exchange");
  }
  if (rule.match.link_bytes.min > 0 &&
      std::ranges::none_of(kinds, is_all_to_all, &Kind::collective)) {
    findings.emplace_back("states min_link_bytes, but none of its calls is an all-to-all exchange");
  }
  for (const std::string& program : rule.programs.value_or(std::vector<std::string>())) {
    // With job_ranks, the name is the one that `venturi calibrate` saw.
    if (rule.job_ranks || program.find(' ') == std::string::npos) continue;
    findings.push_back(fmt::format(
        "takes {} for the name of one program: give no arguments, and put commas between names",
        in_quotes(program)));
  }
  const auto namesake = std::find_if(earlier.begin(), earlier.end(), [&](const Rule& other) {
    return other.name == rule.name && share_a_job_size(rule, other);
  });
  if (namesake != earlier.end()) {
    findings.push_back(fmt::format(
        "has the name of the rule at line {}, so reports cannot tell them apart", namesake->line));
  }
  return findings;
}

}  // namespace venturi
