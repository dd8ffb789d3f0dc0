#include "tools/bench/tuning.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "algorithms/cost.h"
#include "config/keys.h"
#include "config/policy_file.h"
#include "config/text.h"
#include "tools/described_call.h"

namespace venturi::bench {
namespace {

/// A smaller difference is not worth a rule, however steady it is.
constexpr double margin = 1.03;

constexpr std::array<std::uint64_t, 2> tried_chunks{32 << 10, 512 << 10};

/// The default, the winner, the winner and the default, so that a drift favours neither.
constexpr std::array<bool, 4> confirms_winner{false, true, true, false};

int first_confirming_pass() { return Cell::passes() - int(confirms_winner.size()); }

std::string comment(const std::string& text) { return "# " + printable(text) + '\n'; }

template <class Value>
NameSet only(Value value) {
  return {1U << unsigned(value)};
}

std::uint64_t rule_size(const Cell& cell, int ranks) {
  return size_for_rules(cell.measured().collective, cell.measured().size, ranks);
}

/// A measurement speaks for the sizes that are nearer to it than to its neighbour, by ratio.
std::uint64_t border(const Cell& smaller, const Cell& larger, int ranks) {
  return std::uint64_t(
      std::sqrt(double(rule_size(smaller, ranks)) * double(rule_size(larger, ranks))));
}

Range common(Range a, Range b) { return {std::max(a.min, b.min), std::min(a.max, b.max)}; }

/// `origin` takes the cell's calls today, and the tuned rule takes no call that it does not.
std::string format_rule(const Configuration& job, const Rule& origin, const Cell& cell,
                        const Cell* smaller, const Cell* larger) {
  const auto nodes = std::uint64_t(job.nodes);
  const Case& c = cell.measured();
  const std::string subject = fmt::format("{}, {}", title(c), exact_size(c.size));
  const auto best = cell.confirmed();
  if (!best) return comment(subject + ": not measured.");
  std::string text = comment(
      fmt::format("{}: {} ran at {:.2f} times native, and within the noise {:.2f} to {:.2f}.",
                  subject, title(best->rule.action), best->speedup.factor, best->speedup.at_least(),
                  best->speedup.at_most()));
  const bool wins = best->speedup.at_least() > margin;
  if (!wins && !cell.all_lost()) return text + comment("Too close to call: left as it was.");
  if (!wins && cell.has_bound()) return text + comment("Left as it was, to keep its bound.");
  Rule rule = wins ? best->rule : open_rule();
  if (!wins) rule.action.algorithm = Algorithm::native;
  if (!rule.action.bound.allows_loss() && !rule.states_zero_bound() && !cell.has_bound()) {
    rule.abs_error = rule.rel_error = rule.range_error = std::nullopt;
  }
  rule.name = fmt::format("tuned-{}-{}", name(c.collective), exact_size(c.size));
  rule.programs = origin.programs;
  rule.job_ranks = origin.job_ranks;
  const Range sizes{smaller != nullptr ? border(*smaller, cell, job.ranks) + 1
                                       : std::min(best->rule_bytes, rule_size(cell, job.ranks)),
                    larger != nullptr ? border(cell, *larger, job.ranks) : UINT64_MAX};
  rule.match = {.collectives = only(c.collective),
                .communicators = only(c.groups.has_value()),
                .ops = is_reduction(c.collective) ? only(c.op) : NameSet{},
                .bytes = common(sizes, origin.match.bytes),
                .pair_bytes = origin.match.pair_bytes,
                .link_bytes = origin.match.link_bytes,
                .ranks = origin.match.ranks,
                .nodes = {nodes, nodes}};
  return text + to_toml(rule);
}

/// The tuned rules that come of one rule of the starting policy, or of none.
std::string format_rules(const Configuration& job, std::span<const Cell> cells,
                         std::optional<std::size_t> index, const Rule& origin) {
  std::string text;
  for (const Collective collective : collectives) {
    std::vector<const Cell*> row{nullptr};
    for (const Cell& cell : cells) {
      if (cell.measured().collective == collective) row.push_back(&cell);
    }
    row.push_back(nullptr);
    for (std::size_t i = 1; i + 1 < row.size(); ++i) {
      if (row[i]->origin() != index) continue;
      text += '\n' + format_rule(job, origin, *row[i], row[i - 1], row[i + 1]);
    }
  }
  return text;
}

}  // namespace

StartingPolicy StartingPolicy::parse(std::string_view toml, std::string_view origin) {
  PolicyDocument document = parse_policy(toml, origin);
  StartingPolicy start{.rules = std::move(document.rules),
                       .calibrations = std::move(document.calibrations)};
  for (const std::string_view line : venturi::split(toml, "\n")) {
    if (!line.starts_with('#')) break;
    start.comments += printable(line) + '\n';
  }
  return start;
}

int Cell::passes() {
  std::size_t algorithms = 0;
  for (const Collective collective : collectives) {
    algorithms = std::max(algorithms, candidates(collective, false).size());
  }
  // The default, one without compression, and one for each algorithm and each size of chunks.
  return int(2 + algorithms + tried_chunks.size() + confirms_winner.size());
}

bool Cell::confirms(int pass) { return pass >= first_confirming_pass(); }

Cell::Cell(Case c, const StartingPolicy& start, int ranks, int nodes)
    : case_(std::move(c)), default_(open_rule()) {
  const Call call{case_.collective,
                  case_.groups.has_value(),
                  rule_size(*this, ranks),
                  ranks,
                  nodes,
                  is_reduction(case_.collective) ? std::optional(case_.op) : std::nullopt};
  Policy policy{start.rules};
  if (lists(policy, ranks)) {
    // As `for_job_size` would, but each rule keeps its index.
    for (Rule& rule : policy.rules) {
      if (rule.is_for_other_sizes(ranks)) rule.match.collectives.bits = 0;
    }
  }
  const int index = decide(policy, call).rule;
  if (index == Decision::no_rule) return;
  origin_ = std::size_t(index);
  default_ = start.rules[*origin_];
}

std::optional<Action> Cell::challenger(int pass) const {
  if (default_.is_native()) return std::nullopt;
  if (pass == 0) return default_.action;
  if (!best_) return std::nullopt;
  Action next = best_->rule.action;
  if (confirms(pass)) {
    const bool winner = confirms_winner.at(std::size_t(pass - first_confirming_pass()));
    if (best_is_default_)
      return pass == first_confirming_pass() ? std::optional(next) : std::nullopt;
    return winner ? next : default_.action;
  }
  const auto algorithms = candidates(case_.collective, case_.groups.has_value());
  const int first_chunk_pass = first_confirming_pass() - int(tried_chunks.size());
  if (pass == 1) {
    if (has_bound()) return std::nullopt;
    next.codec = Codec::raw;
  } else if (pass < first_chunk_pass) {
    if (algorithms.size() == 1 || std::size_t(pass - 2) >= algorithms.size()) return std::nullopt;
    next.algorithm = algorithms[std::size_t(pass - 2)];
  } else {
    next.chunk_bytes = tried_chunks.at(std::size_t(pass - first_chunk_pass));
    if (next.chunk_bytes > case_.size) return std::nullopt;
  }
  return next;
}

std::string Cell::trial_policy(const Action& candidate) const {
  Rule rule = default_;
  rule.name = "candidate";
  rule.action = candidate;
  rule.match = {};
  rule.programs.reset();
  rule.job_ranks.reset();
  return fmt::format("version = {}\n{}", policy_version, to_toml(rule));
}

void Cell::record(int pass, const Rule& rule, const Result& result) {
  // The default may learn to leave its calls to native MPI, and is still the one to beat.
  const bool is_default =
      pass == 0 ||
      (confirms(pass) && !confirms_winner.at(std::size_t(pass - first_confirming_pass())));
  if (!result.failure.empty() || !result.timed() || (result.accelerated_share == 0 && !is_default))
    return;
  const Best found{rule, speedup(result.native, result.venturi), result.rule_bytes};
  all_lost_ = all_lost_ && found.speedup.at_most() < 1 / margin;
  if (confirms(pass)) {
    (is_default ? fresh_defaults_ : fresh_winners_).push_back(found);
  } else if (!best_ || found.speedup.at_least() > margin * best_->speedup.factor) {
    best_ = found;
    best_is_default_ = is_default;
  }
}

std::optional<Cell::Best> Cell::confirmed() const {
  if (fresh_defaults_.empty()) return std::nullopt;
  const auto at_least = [](const Best& race) { return race.speedup.at_least(); };
  const auto at_most = [](const Best& race) { return race.speedup.at_most(); };
  if (fresh_defaults_.size() + fresh_winners_.size() == confirms_winner.size()) {
    const Best winner = std::ranges::min(fresh_winners_, {}, at_least);
    if (at_least(winner) > margin * at_most(std::ranges::max(fresh_defaults_, {}, at_most)))
      return winner;
  }
  return std::ranges::min(fresh_defaults_, {}, at_least);
}

std::string title(const Action& candidate) {
  return fmt::format("{} (codec {}{})", name(candidate.algorithm), name(candidate.codec),
                     candidate.chunk_bytes == 0
                         ? ""
                         : fmt::format(", chunks of {}", exact_size(candidate.chunk_bytes)));
}

std::string tuned_policy(const Configuration& configuration, std::span<const Cell> cells,
                         const StartingPolicy& start) {
  std::string text =
      comment(fmt::format("Written by `venturi tune` for {} ranks on {} nodes under {}.",
                          configuration.ranks, configuration.nodes, configuration.mpi)) +
      comment("Calls that match no rule here fall to the built-in rules, which are lossless.");
  if (!start.comments.empty())
    text += comment("The policy that it started from said:") + start.comments;
  text += fmt::format("version = {}\n", policy_version);
  for (const Calibration& calibration : start.calibrations) text += '\n' + to_toml(calibration);
  for (std::size_t index = 0; index < start.rules.size(); ++index) {
    const Rule& rule = start.rules[index];
    text += format_rules(configuration, cells, index, rule) + '\n' + to_toml(rule);
  }
  return text + format_rules(configuration, cells, std::nullopt, open_rule());
}

}  // namespace venturi::bench
