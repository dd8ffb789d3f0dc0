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

std::string format_rule(const Configuration& job, const Cell& cell, const Cell* smaller,
                        const Cell* larger) {
  const auto nodes = std::uint64_t(job.nodes);
  const Case& c = cell.measured();
  const std::string subject = fmt::format("{}, {}", title(c), exact_size(c.size));
  const auto& best = cell.best();
  if (!best) return comment(subject + ": not measured.");
  std::string text = comment(
      fmt::format("{}: {} ran at {:.2f} times native, and within the noise {:.2f} to {:.2f}.",
                  subject, title(best->rule.action), best->speedup.factor, best->speedup.at_least(),
                  best->speedup.at_most()));
  const bool wins = best->speedup.at_least() > margin;
  if (!wins && !cell.all_lost()) {
    return text + comment("Too close to call: left to the built-in rules.");
  }
  Rule rule = wins ? best->rule : open_rule();
  if (!wins) rule.action.algorithm = Algorithm::native;
  if (!rule.action.bound.allows_loss())
    rule.abs_error = rule.rel_error = rule.range_error = std::nullopt;
  rule.name = fmt::format("tuned-{}-{}", name(c.collective), exact_size(c.size));
  rule.match = {
      .collectives = only(c.collective),
      .communicators = only(c.groups.has_value()),
      .ops = is_reduction(c.collective) ? only(c.op) : NameSet{},
      .bytes = {smaller != nullptr ? border(*smaller, cell, job.ranks) + 1
                                   : std::min(best->rule_bytes, rule_size(cell, job.ranks)),
                larger != nullptr ? border(cell, *larger, job.ranks) : UINT64_MAX},
      .nodes = {nodes, nodes}};
  return text + to_toml(rule);
}

}  // namespace

int Cell::passes() {
  std::size_t algorithms = 0;
  for (const Collective collective : collectives) {
    algorithms = std::max(algorithms, candidates(collective, false).size());
  }
  // One for each algorithm and each size of chunks, and one without compression.
  return int(algorithms + tried_chunks.size() + 1);
}

std::optional<Action> Cell::challenger(int pass) const {
  const auto algorithms = candidates(case_.collective, case_.groups.has_value());
  if (pass == 0) return Action{algorithms.front()};
  if (!best_) return std::nullopt;
  Action next = best_->rule.action;
  const int first_chunk_pass = passes() - int(tried_chunks.size());
  if (pass == 1) {
    next.codec = Codec::raw;
  } else if (pass < first_chunk_pass) {
    if (std::size_t(pass) > algorithms.size()) return std::nullopt;
    next.algorithm = algorithms[std::size_t(pass - 1)];
  } else {
    next.chunk_bytes = tried_chunks.at(std::size_t(pass - first_chunk_pass));
    if (next.chunk_bytes > case_.size) return std::nullopt;
  }
  return next;
}

void Cell::record(const Rule& rule, const Result& result) {
  if (!result.failure.empty() || result.accelerated_share == 0) return;
  const Speedup found = speedup(result.native, result.venturi);
  all_lost_ = all_lost_ && found.at_most() < 1 / margin;
  if (best_ && found.at_least() <= margin * best_->speedup.factor) return;
  best_ = {rule, found, result.rule_bytes};
}

std::string title(const Action& candidate) {
  return fmt::format("{} (codec {}{})", name(candidate.algorithm), name(candidate.codec),
                     candidate.chunk_bytes == 0
                         ? ""
                         : fmt::format(", chunks of {}", exact_size(candidate.chunk_bytes)));
}

std::string trial_policy(const Action& candidate) {
  Rule rule = open_rule();
  rule.name = "candidate";
  rule.action = candidate;
  return fmt::format("version = {}\n{}", policy_version, to_toml(rule));
}

std::string tuned_policy(const Configuration& configuration, std::span<const Cell> cells) {
  std::string text =
      comment(fmt::format("Written by `venturi tune` for {} ranks on {} nodes under {}.",
                          configuration.ranks, configuration.nodes, configuration.mpi)) +
      comment("Calls that match no rule here fall to the built-in rules, which are lossless.") +
      fmt::format("version = {}\n", policy_version);
  for (const Collective collective : collectives) {
    std::vector<const Cell*> row{nullptr};
    for (const Cell& cell : cells) {
      if (cell.measured().collective == collective) row.push_back(&cell);
    }
    row.push_back(nullptr);
    for (std::size_t i = 1; i + 1 < row.size(); ++i) {
      text += '\n' + format_rule(configuration, *row[i], row[i - 1], row[i + 1]);
    }
  }
  return text;
}

}  // namespace venturi::bench
