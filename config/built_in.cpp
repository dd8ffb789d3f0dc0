#include "config/built_in.h"

#include <array>
#include <string_view>

#include "config/keys.h"

namespace venturi {
namespace {

constexpr std::uint64_t kib = 1024;
constexpr std::uint64_t mib = 1024 * kib;

/// Calls that share their thresholds.
enum class Family : std::uint8_t { inter, move, reduce, pairwise, alltoall, reduce_scatter };

struct Threshold {
  std::string_view name;
  Family family;
  /// The bytes between two ranks for `pairwise`, between two nodes for `alltoall`, and of the call
  /// for the others.
  std::uint64_t lossless;
  std::uint64_t bounded;
  std::uint64_t max_ranks = Range().max;
};

// No race can hand a floating sum back to native MPI, so a lossless one starts where it wins even
// on a network so fast that only the processors count.
constexpr std::array<Threshold, 9> thresholds{{
    {"default-inter", Family::inter, 64 * kib, 64 * kib},
    {"default-move", Family::move, 64 * kib, 64 * kib},
    {"default-reduce", Family::reduce, 4 * mib, 256 * kib},
    {"default-pairwise", Family::pairwise, 32 * kib, 16 * kib},
    {"default-alltoall", Family::alltoall, 32 * kib, 16 * kib},
    {"default-reduce-scatter-4", Family::reduce_scatter, 4 * mib, 256 * kib, 4},
    {"default-reduce-scatter-16", Family::reduce_scatter, 16 * mib, 1 * mib, 16},
    {"default-reduce-scatter-256", Family::reduce_scatter, 256 * mib, 16 * mib, 256},
    {"default-reduce-scatter-4096", Family::reduce_scatter, 4096 * mib, 256 * mib, 4096},
}};

Family family_of(Collective collective) {
  if (is_direct(collective)) return Family::pairwise;
  if (!is_reduction(collective)) return Family::move;
  return has_one_vector(collective) ? Family::reduce : Family::reduce_scatter;
}

Match match_for(const Threshold& threshold, bool bounded) {
  Match match{.ranks = {2, threshold.max_ranks}, .nodes = {.min = 2}};
  const std::uint64_t bytes = bounded ? threshold.bounded : threshold.lossless;
  if (threshold.family == Family::alltoall) {
    // Where ranks share nodes, this takes the exchanges whose pairs are too small for `pairwise`.
    match.collectives = collectives_that(is_all_to_all);
    match.link_bytes.min = bytes;
    // However wide the nodes are, a merged message must repay its cost, and a small call must be
    // known for small without a look at them.
    match.pair_bytes.min = 64;
    match.bytes.min = bytes;
    return match;
  }
  if (threshold.family == Family::inter) {
    match.communicators.bits = NameSet::bit(true);
  } else {
    match.collectives = collectives_that(
        [&](Collective collective) { return family_of(collective) == threshold.family; });
  }
  const bool by_pair = threshold.family == Family::pairwise;
  (by_pair ? match.pair_bytes : match.bytes).min = bytes;
  return match;
}

}  // namespace

std::vector<Rule> built_in_rules(bool bounded, bool reproducible) {
  std::vector<Rule> rules;
  for (const Threshold& threshold : thresholds) {
    Rule& rule = rules.emplace_back(open_rule());
    rule.name = threshold.name;
    const bool reduces =
        threshold.family == Family::reduce || threshold.family == Family::reduce_scatter;
    rule.match = match_for(threshold, bounded || (reduces && !reproducible));
    rule.built_in = true;
  }
  return rules;
}

Rule built_in_send_rule() {
  Rule rule = open_rule();
  rule.name = "default-send";
  rule.match.forms.bits = NameSet::bit(Form::send);
  rule.built_in = true;
  return rule;
}

}  // namespace venturi
