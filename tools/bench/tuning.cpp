#include "tools/bench/tuning.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "config/keys.h"
#include "config/policy_file.h"
#include "config/text.h"

namespace venturi::bench {
namespace {

/// A smaller difference is not worth a rule, however steady it is.
constexpr double margin = 1.03;

std::vector<Algorithm> algorithms_for(const Case& c) {
  using enum Collective;
  if (c.collective == bcast || c.collective == reduce) return {Algorithm::chain, Algorithm::tree};
  if (c.groups) return {Algorithm::bipartite};
  if (gathers_to_all(c.collective) || is_reduction(c.collective)) {
    return {Algorithm::ring, Algorithm::doubling};
  }
  return {Algorithm::direct};
}

std::string comment(const std::string& text) { return "# " + printable(text) + '\n'; }

template <class Value>
NameSet only(Value value) {
  return {1U << unsigned(value)};
}

/// A measurement speaks for the sizes that are nearer to it than to its neighbour, by ratio.
std::uint64_t border(const Cell& smaller, const Cell& larger) {
  return std::uint64_t(std::sqrt(double(smaller.measured().size) * double(larger.measured().size)));
}

std::string format_rule(std::uint64_t nodes, const Cell& cell, const Cell* smaller,
                        const Cell* larger) {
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
  if (!rule.action.bound.allows_loss()) rule.abs_error = rule.rel_error = std::nullopt;
  rule.name = fmt::format("tuned-{}-{}", name(c.collective), exact_size(c.size));
  rule.match = {
      .collectives = only(c.collective),
      .communicators = only(c.groups.has_value()),
      .ops = is_reduction(c.collective) ? only(c.op) : NameSet{},
      .bytes = {smaller != nullptr ? border(*smaller, cell) + 1 : std::min(best->bytes, c.size),
                larger != nullptr ? border(cell, *larger) : UINT64_MAX},
      .nodes = {nodes, nodes}};
  return text + to_toml(rule);
}

}  // namespace

std::optional<Action> Cell::challenger(int pass) const {
  const auto algorithms = algorithms_for(case_);
  if (pass == 0) return Action{algorithms.front()};
  if (!best_) return std::nullopt;
  Action next = best_->rule.action;
  if (pass == 1) {
    next.codec = Codec::raw;
  } else if (pass == 2) {
    if (algorithms.size() == 1) return std::nullopt;
    next.algorithm = algorithms.back();
  } else {
    next.chunk_bytes = pass == 3 ? 32 * 1024 : 512 * 1024;
    if (next.chunk_bytes > case_.size) return std::nullopt;
  }
  return next;
}

void Cell::record(const Rule& rule, const Result& result) {
  if (!result.failure.empty() || result.accelerated_share == 0) return;
  const Speedup found = speedup(result.native, result.venturi);
  all_lost_ = all_lost_ && found.at_most() < 1 / margin;
  if (best_ && found.at_least() <= margin * best_->speedup.factor) return;
  best_ = {rule, found, result.bytes};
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
  for (std::size_t collective = 0; collective < collective_names.size(); ++collective) {
    std::vector<const Cell*> row{nullptr};
    for (const Cell& cell : cells) {
      if (cell.measured().collective == Collective(collective)) row.push_back(&cell);
    }
    row.push_back(nullptr);
    for (std::size_t i = 1; i + 1 < row.size(); ++i) {
      text +=
          '\n' + format_rule(std::uint64_t(configuration.nodes), *row[i], row[i - 1], row[i + 1]);
    }
  }
  return text;
}

}  // namespace venturi::bench
