#include "tools/command/starting_policy.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/keys.h"
#include "config/policy_file.h"
#include "tools/command/gain.h"

namespace venturi {
namespace {

bool same_kind(const RowReport& a, const RowReport& b) {
  return a.collective == b.collective && a.communicator == b.communicator;
}

/// `busiest` is the row of its kind with the most time.
std::string rule_for(const RowReport& busiest, const Report& report) {
  Rule rule = open_rule();
  rule.name = busiest.collective + (busiest.communicator == "inter" ? "-inter" : "");
  find_key("collective")->set(rule, busiest.collective);
  find_key("communicator")->set(rule, busiest.communicator);
  rule.match.bytes.min = busiest.min_bytes;
  rule.match.nodes.min = 2;
  double seconds = 0;
  for (const RowReport& row : report.rows) {
    if (!is_candidate(row) || !same_kind(row, busiest)) continue;
    rule.match.bytes.min = std::min(rule.match.bytes.min, row.min_bytes);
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
  text += to_toml(rule);
  for (const BoundKind kind : {absolute_bounds, relative_bounds}) {
    for (const RatioAtBound& rung : useful_bounds(samples, kind)) {
      text +=
          fmt::format("# {} = {:<8g} # ratio {}\n", kind.key, rung.bound, ratio_text(rung.ratio));
    }
  }
  return text;
}

}  // namespace

std::string starting_policy(const Report& report) {
  if (report.mode != "observe") {
    throw std::runtime_error("a starting policy needs the report of a run with --mode observe");
  }
  std::string text = fmt::format(
      "# A starting policy for {}, from a run on {} rank{}.\n"
      "# It is lossless. To allow an error, uncomment one bound that your results can bear,\n"
      "# try it with --mode verify, and compare the program's results with a lossless run's.\n"
      "version = {}\n",
      report.program, report.ranks, report.ranks == 1 ? "" : "s", policy_version);
  std::vector<const RowReport*> done;
  for (const RowReport& row : report.rows) {
    const auto is_like = [&](const RowReport* other) { return same_kind(row, *other); };
    if (!is_candidate(row) || std::any_of(done.begin(), done.end(), is_like)) continue;
    done.push_back(&row);
    text += rule_for(row, report);
  }
  if (done.empty()) text += "\n# No rules: the run had no call that Venturi would accelerate.\n";
  return text;
}

}  // namespace venturi
