#include "tools/command/starting_policy.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "config/built_in.h"
#include "config/keys.h"
#include "config/policy_file.h"
#include "config/report/describe.h"
#include "config/values.h"
#include "tools/command/gain.h"

namespace venturi {
namespace {

bool same_kind(const RowReport& a, const RowReport& b) {
  return a.collective == b.collective && a.communicator == b.communicator;
}

/// A row does not show how small its smallest pair was, so this is never above the threshold that
/// was observed by default.
std::uint64_t pair_threshold(Collective collective, const RowReport& row) {
  const int ranks = std::max(row.ranks, 1);
  const std::uint64_t built_in =
      smallest_accelerated(Policy{built_in_rules(true)}, collective, false, Range::exactly(ranks),
                           Range::exactly(row.nodes));
  return std::bit_floor(std::min(built_in, row.min_bytes) / size_by_edge(collective, 1, ranks));
}

/// `busiest` is the row of its kind with the most time.
std::string rule_for(const RowReport& busiest, const Report& report) {
  Rule rule = open_rule();
  rule.name = busiest.collective + (busiest.communicator == "inter" ? "-inter" : "");
  find_key("collective")->set(rule, busiest.collective);
  find_key("communicator")->set(rule, busiest.communicator);
  const auto collective = Collective(parse_name(busiest.collective, collective_names));
  std::uint64_t& threshold = (is_direct(collective) ? rule.match.pair_bytes : rule.match.bytes).min;
  threshold = UINT64_MAX;
  rule.match.nodes.min = 2;
  double seconds = 0;
  for (const RowReport& row : report.rows) {
    if (!is_candidate(row) || !same_kind(row, busiest)) continue;
    threshold = std::min(threshold,
                         is_direct(collective) ? pair_threshold(collective, row) : row.min_bytes);
    seconds += row.seconds;
  }

  const SampleReport& samples = busiest.samples;
  std::string text =
      fmt::format("\n# {} in all, most of it in {}.\n", rough_time(seconds), label(busiest));
  if (samples.count > 0) text += "# Lossless ratio: " + ratio_text(samples.lossless_ratio) + ".\n";
  if (samples.floating_share > 0) {
    text += fmt::format("# Sampled values: {:.3g} to {:.3g}.\n", samples.lowest_value,
                        samples.highest_value);
  }
  return text + to_toml(rule);
}

}  // namespace

std::string starting_policy(const Report& report) {
  if (report.mode != "observe") {
    throw std::runtime_error("a starting policy needs the report of a run with --mode observe");
  }
  std::string text = fmt::format(
      "# A starting policy for {}, from a run on {} rank{}.\n"
      "# It is lossless. `venturi calibrate` finds a bound that the program's results can bear.\n"
      "version = {}\n",
      report.program, report.ranks, report.ranks == 1 ? "" : "s", policy_version);
  std::vector<const RowReport*> done;
  for (const RowReport& row : report.rows) {
    const auto is_like = [&](const RowReport* other) { return same_kind(row, *other); };
    const std::optional<Call> call = call_of(row);
    // The keys for other forms are the user's to give.
    if (!call || call->form != Form::blocking) continue;
    if (!is_candidate(row) || std::any_of(done.begin(), done.end(), is_like)) continue;
    done.push_back(&row);
    text += rule_for(row, report);
  }
  if (done.empty()) text += "\n# No rules: the run had no call that Venturi would accelerate.\n";
  return text;
}

}  // namespace venturi
