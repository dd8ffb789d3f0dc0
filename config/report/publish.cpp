#include "config/report/publish.h"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

#include "compress/float_environment.h"
#include "config/files.h"
#include "config/keys.h"
#include "config/report/describe.h"
#include "config/text.h"

namespace venturi {
namespace {

constexpr std::size_t summary_rows = 20;
constexpr std::size_t longest_rule_name = 64;
constexpr std::array<std::string_view, 3> path_names{"compressed", "raw", "native"};

double seconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double>(time).count();
}

template <class Row, class Key>
void name_calls(Row& row, const Key& key, Activity activity = Activity::other) {
  row.collective = name(Call{.collective = key.collective, .form = key.form, .activity = activity});
  row.communicator = communicator_names.at(key.inter ? 1 : 0);
  if (key.leading_zeros == 64) return;
  row.max_bytes = UINT64_MAX >> key.leading_zeros;
  row.min_bytes = row.max_bytes / 2 + 1;
}

/// The rungs at which the size changes.
template <class Rungs>
std::vector<RatioAtBound> ratios(const Rungs& ladder, const Samples& samples) {
  std::vector<RatioAtBound> rungs;
  for (int power = Rungs::lowest; power <= Rungs::highest; ++power) {
    if (ladder.at(power) >= samples.lossless_bytes) continue;
    rungs.push_back({power_of_ten(power), samples.raw_bytes / ladder.at(power)});
    if (ladder.at(power) == ladder.at(Rungs::highest)) break;
  }
  return rungs;
}

SampleReport sample_report(const Samples& samples) {
  const bool has_values = samples.lowest <= samples.highest;
  return {.count = samples.taken,
          .floating_share = samples.floating_bytes / samples.raw_bytes,
          .lowest_value = has_values ? samples.lowest : 0,
          .highest_value = has_values ? samples.highest : 0,
          .lossless_ratio = samples.raw_bytes / samples.lossless_bytes,
          .abs_error = ratios(samples.absolute, samples),
          .rel_error = ratios(samples.relative, samples),
          .range_error = ratios(samples.range, samples),
          .bytes_share = samples.untyped_bytes / samples.raw_bytes};
}

RowReport row_report(const Counters& counters, const RunSummary& job) {
  const double ranks = std::max(job.ranks_counted, 1);
  return {.ranks = counters.ranks,
          .nodes = counters.nodes,
          .calls = counters.calls,
          .rank_calls = counters.rank_calls,
          .mean_bytes = double(counters.call_bytes) / double(counters.rank_calls),
          .seconds = seconds(counters.time) / ranks,
          .slowest_seconds = seconds(counters.slowest_time),
          .unhindered_call_seconds = seconds(counters.unhindered_call_time),
          .codec_seconds = seconds(counters.codec_time) / ranks,
          .raw_bytes = counters.raw_bytes,
          .wire_bytes = counters.wire_bytes,
          .shared_chunks = counters.shared_chunks,
          .missed_chunks = counters.missed_chunks,
          .abs_error = counters.bound.absolute,
          .rel_error = counters.bound.relative,
          .range_error = counters.bound.range,
          // JSON has no infinity.
          .largest_error = std::fmin(counters.largest_error, DBL_MAX)};
}

RowReport row_report(const RowKey& key, const Counters& counters, const Samples* samples,
                     const RunSummary& job, const Policy& policy) {
  RowReport row = row_report(counters, job);
  name_calls(row, key, key.activity);
  if (std::size_t(key.rule) < policy.rules.size())
    row.rule = name_in_report(policy.rules[key.rule]);
  row.reason = name(key.reason);
  row.algorithm = name(key.algorithm);
  for (std::size_t codec = 0; codec < codec_names.size(); ++codec) {
    if (NameSet{counters.codecs}.has(codec)) row.codecs.emplace_back(codec_names.at(codec));
  }
  if (samples != nullptr && samples->taken > 0) row.samples = sample_report(*samples);
  return row;
}

/// For the calls that found no room of their own.
RowReport row_of_rest(const Counters& rest, const RunSummary& job) {
  RowReport row = row_report(rest, job);
  row.collective = row.communicator = row.reason = row.algorithm = "other";
  row.max_bytes = UINT64_MAX;
  return row;
}

void add_sites(const SiteStatistics& statistics, const RunSummary& job, const Policy& policy,
               Report& report) {
  std::map<std::uint64_t, std::size_t> module_indices;
  for (const auto& [key, counters] : statistics.sites()) {
    SiteReport site{.calls = row_report(key.row, counters.calls, &counters.samples, job, policy),
                    .crossing_bytes = counters.crossing_bytes,
                    .data = std::string(counters.data()),
                    .bytes_look_like = std::string(counters.bytes_look_like())};
    site.calls.min_bytes = counters.smallest_call;
    site.calls.max_bytes = counters.largest_call;
    for (const CallerId caller : key.stack) {
      if (caller.module == 0) break;
      const auto [index, is_new] = module_indices.try_emplace(caller.module, report.modules.size());
      if (is_new) report.modules.push_back(statistics.module_of(caller));
      site.stack.push_back({index->second, caller.offset, statistics.symbol_of(caller)});
    }
    report.sites.push_back(std::move(site));
  }
  if (const SiteCounters& rest = statistics.rest(); rest.calls.rank_calls > 0) {
    report.sites.push_back(
        {.calls = row_of_rest(rest.calls, job), .crossing_bytes = rest.crossing_bytes});
  }
  std::ranges::stable_sort(report.sites, std::greater(),
                           [](const SiteReport& site) { return site.calls.seconds; });
}

std::vector<RowReport> row_reports(const RunSummary& job, const Policy& policy,
                                   const Statistics& statistics) {
  std::vector<RowReport> rows;
  statistics.rows().for_each([&](const RowKey& key, const Counters& counters) {
    rows.push_back(row_report(key, counters, statistics.samples().find(key), job, policy));
  });
  if (const Counters& rest = statistics.rows().rest(); rest.rank_calls > 0) {
    rows.push_back(row_of_rest(rest, job));
  }
  std::stable_sort(rows.begin(), rows.end(),
                   [](const RowReport& a, const RowReport& b) { return a.seconds > b.seconds; });
  return rows;
}

bool holds_other_data(const std::string& path) {
  const std::string start = file_start(path);
  return !start.empty() && !looks_like_report(start);
}

}  // namespace

std::string name_in_report(const Rule& rule) {
  return printable(rule.name.substr(0, longest_rule_name));
}

Report make_report(const RunSummary& job, const Settings& settings, const Statistics& statistics) {
  const FloatEnvironment standard_rounding;
  Report report{.venturi = VENTURI_VERSION,
                .program = printable(job.program),
                .command = printable(job.command),
                .mpi = printable(job.mpi),
                .mode = std::string(name(settings.mode)),
                .ranks = job.ranks,
                .ranks_counted = job.ranks_counted,
                .wall_seconds = seconds(job.wall_time),
                .rows = row_reports(job, settings.policy, statistics),
                .machine = job.machine,
                .waiting = job.waiting};
  for (const Rule& rule : settings.policy.rules) {
    report.rules.push_back({name_in_report(rule), describe(rule)});
  }
  for (std::size_t rule = 0; rule < std::min(report.rules.size(), job.rule_sites.size()); ++rule) {
    report.rules[rule].sites = job.rule_sites[rule];
  }
  if (job.sites != nullptr) add_sites(*job.sites, job, settings.policy, report);
  statistics.race_results().for_each([&](const RaceKey& key, const LatestResult& latest) {
    const RaceResult& result = latest.result;
    report.learnt.push_back({.ranks = key.ranks,
                             .nodes = key.nodes,
                             .compressible = key.compressible,
                             .native_seconds = result.native_seconds,
                             .raw_seconds = result.raw_seconds,
                             .compressed_seconds = result.compressed_seconds,
                             .winner = std::string(path_names.at(std::size_t(result.winner)))});
    name_calls(report.learnt.back(), key);
  });
  return report;
}

std::string report_path_problem(const std::string& path) {
  std::string problem = write_problem(path);
  if (problem.empty() && holds_other_data(path)) {
    problem = "the file exists and is not an earlier report";
  }
  if (problem.empty()) return {};
  return fmt::format("cannot write the report {}: {}", printable(path), problem);
}

void write_report(const RunSummary& job, const Settings& settings, const Statistics& statistics) {
  const FloatEnvironment standard_rounding;
  if (const std::string problem = report_path_problem(settings.report_path); !problem.empty()) {
    throw std::runtime_error(problem);
  }
  replace_file(settings.report_path, to_json_text(make_report(job, settings, statistics)));
}

std::string summary_table(const RunSummary& job, const Settings& settings,
                          const Statistics& statistics) {
  const FloatEnvironment standard_rounding;
  const Report report = make_report(job, settings, statistics);
  std::string table = to_text(calls_section(report, summary_rows), "venturi: ") +
                      to_text(learnt_section(report, summary_rows), "venturi: ");
  if (settings.mode == Mode::observe && settings.report_path.empty()) {
    table +=
        "venturi: For the verdict, add --report run.json and then type: venturi report run.json\n";
  }
  return table;
}

}  // namespace venturi
