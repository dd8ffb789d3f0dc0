#include "tools/command/gain.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "config/text.h"

namespace venturi {
namespace {

// Bytes a second that one core encodes and decodes, set low.
constexpr double lossless_speed = 0.6e9;
constexpr double bounded_speed = 2e9;

/// Below this share of the run a saving drowns in the noise.
constexpr double smallest_gain = 0.02;

constexpr std::size_t most_sample_rows = 12;
constexpr std::size_t most_ratio_columns = 3;
constexpr std::size_t most_bounds = 16;

/// How much less a pipelined schedule sends through the busiest link than native MPI does.
double schedule_gain(const RowReport& row) {
  if (row.nodes < 3) return 1;
  if (row.collective == "bcast" || row.collective == "reduce") return 1.8;
  if (row.communicator == "inter") return std::min(row.nodes / 2.0, 4.0);
  return row.collective == "allreduce" ? 1.3 : 1;
}

double saved_in(const RowReport& row, BoundKind kind, double bound) {
  if (!is_candidate(row) || row.nodes < 2) return 0;
  const double native = row.unhindered_call_seconds;
  const double raw = native / schedule_gain(row);
  const auto compressed = [&](double ratio, double speed) {
    return std::max(raw / ratio, row.mean_bytes / speed);
  };
  const double lossless = row.samples.lossless_ratio;
  const double bounded = ratio_at(row.samples, kind, bound);
  const double best = std::min({raw, compressed(lossless, lossless_speed),
                                bounded > lossless ? compressed(bounded, bounded_speed) : raw});
  // What a rank spends beyond the unhindered time is waiting for others, which stays.
  const double transfer = std::min(row.seconds, native * double(row.calls));
  return native > 0 ? transfer * (1 - best / native) : 0;
}

/// A looser bound leaves not even the first digit of the largest value.
double loosest_useful(const SampleReport& samples, BoundKind kind) {
  if (kind.key != absolute_bounds.key) return 1;
  return std::max(std::abs(samples.lowest_value), std::abs(samples.highest_value)) / 10;
}

bool is_worthwhile(const Report& report, double saved) {
  return saved > smallest_gain * report.wall_seconds;
}

std::string gain_text(const Report& report, double saved) {
  if (!is_worthwhile(report, saved)) return "none";
  return fmt::format("about {} ({:.0f}% of the run)", rough_time(saved),
                     100 * saved / std::max(report.wall_seconds, saved));
}

std::string why_no_gain(const Report& report) {
  if (report.rows.empty()) return "no collective was intercepted";
  const auto& rows = report.rows;
  if (std::all_of(rows.begin(), rows.end(), [](const RowReport& row) { return row.nodes < 2; })) {
    return "no call left its node. Venturi saves network time, so observe a run on several nodes";
  }
  double seconds = 0;
  for (const RowReport& row : rows) seconds += is_candidate(row) ? row.seconds : 0;
  if (seconds == 0) return "the policy leaves every call to native MPI, for the reasons above";
  if (!is_worthwhile(report, seconds)) {
    return fmt::format("the calls that Venturi would take last only {}", rough_time(seconds));
  }
  return "these calls hardly compress, outrun the codec already, or mostly wait for late ranks";
}

std::vector<const RowReport*> sampled_rows(const Report& report) {
  std::vector<const RowReport*> rows;
  for (const RowReport& row : report.rows) {
    if (row.samples.count > 0 && rows.size() < most_sample_rows) rows.push_back(&row);
  }
  return rows;
}

Section samples_section(const Report& report) {
  Section section{.title = "What the data is like",
                  .headings = {"calls", "samples", "floating", "values", "lossless ratio"}};
  for (const RowReport* row : sampled_rows(report)) {
    const SampleReport& samples = row->samples;
    section.rows.push_back(
        {label(*row), std::to_string(samples.count),
         fmt::format("{:.0f}%", 100 * samples.floating_share),
         samples.floating_share > 0
             ? fmt::format("{:.3g} to {:.3g}", samples.lowest_value, samples.highest_value)
             : "-",
         ratio_text(samples.lossless_ratio)});
  }
  return section;
}

Section bounds_section(const Report& report, BoundKind kind) {
  Section section{.title = fmt::format("Compression ratio and gain with {}", kind.key),
                  .headings = {std::string(kind.key)}};
  std::vector<const RowReport*> columns;
  std::set<double, std::greater<>> bounds;
  for (const RowReport* row : sampled_rows(report)) {
    const std::vector<RatioAtBound> rungs = useful_bounds(row->samples, kind);
    if (rungs.empty() || columns.size() == most_ratio_columns) continue;
    columns.push_back(row);
    section.headings.push_back(label(*row));
    for (const RatioAtBound& rung : rungs) bounds.insert(rung.bound);
  }
  section.headings.emplace_back("estimated gain");
  if (!columns.empty() && kind.key == range_bounds.key) {
    section.sentences = {"Start here: a fraction of each call's largest magnitude needs no scale."};
  }
  for (const double bound : bounds) {
    std::vector<std::string> cells{fmt::format("{:g}", bound)};
    for (const RowReport* row : columns) {
      cells.push_back(bound > loosest_useful(row->samples, kind)
                          ? "too loose"
                          : ratio_text(ratio_at(row->samples, kind, bound)));
    }
    cells.push_back(gain_text(report, saved_seconds(report, kind, bound)));
    section.rows.push_back(cells);
  }
  return section;
}

}  // namespace

double ratio_at(const SampleReport& samples, BoundKind kind, double bound) {
  double ratio = samples.lossless_ratio;
  for (const RatioAtBound& rung : samples.*kind.ladder) {
    if (rung.bound <= bound) ratio = rung.ratio;
  }
  return ratio;
}

std::vector<RatioAtBound> useful_bounds(const SampleReport& samples, BoundKind kind) {
  const double loosest = loosest_useful(samples, kind);
  const std::vector<RatioAtBound>& ladder = samples.*kind.ladder;
  std::vector<RatioAtBound> rungs(ladder.rbegin(), ladder.rend());
  std::erase_if(rungs, [&](const RatioAtBound& rung) {
    return rung.bound <= 0 || rung.bound > loosest || rung.ratio < 1;
  });
  rungs.resize(std::min(rungs.size(), most_bounds));
  return rungs;
}

double saved_seconds(const Report& report, BoundKind kind, double bound) {
  double saved = 0;
  for (const RowReport& row : report.rows) saved += saved_in(row, kind, bound);
  return saved;
}

std::vector<Section> gain_sections(const Report& report) {
  if (report.mode != "observe") return {};
  const double lossless = saved_seconds(report, absolute_bounds, 0);
  Section verdict{
      .title = "Will Venturi help?",
      .sentences = {"Estimated gain without a bound: " + gain_text(report, lossless) + '.'}};
  if (!is_worthwhile(report, lossless)) {
    verdict.sentences.push_back("That is because " + why_no_gain(report) + '.');
  }
  std::vector<Section> sections{verdict, samples_section(report)};
  bool bound_helps = false;
  for (const BoundKind kind : bound_kinds) {
    const Section& bounds = sections.emplace_back(bounds_section(report, kind));
    bound_helps |= !bounds.rows.empty() && bounds.rows.front().back() != "none";
  }
  std::vector<std::string>& sentences = sections.front().sentences;
  sentences.emplace_back(
      bound_helps ? "For a bound, see below: only you know what error your results can bear."
                  : "With a bound: no further gain.");
  if (bound_helps || is_worthwhile(report, lossless)) {
    sentences.emplace_back("These are estimates from samples; a run with --log info measures.");
  }
  return sections;
}

}  // namespace venturi
