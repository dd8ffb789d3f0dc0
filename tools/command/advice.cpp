#include "tools/command/advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "config/text.h"
#include "tools/command/call_sites.h"
#include "tools/command/gain.h"
#include "tools/command/routines.h"

namespace venturi {
namespace {

constexpr std::size_t most_sample_rows = 12;
constexpr std::size_t most_ratio_columns = 3;

/// The verdict speaks of the `range_error` between these, where programs tend to end up.
constexpr double tight_bound = 1e-10;
constexpr double loose_bound = 1e-4;

bool is_worthwhile(const Report& report, double saved) {
  return saved > smallest_gain * report.wall_seconds;
}

std::string gain_text(const Report& report, double saved) {
  if (!is_worthwhile(report, saved)) return "none";
  return fmt::format("about {} ({} of the run)", rough_time(saved), percent_of_run(report, saved));
}

/// Calls of one name and reason, of all sizes.
struct Share {
  const RowReport* busiest = nullptr;
  double seconds = 0;
};

template <class Wanted>
Share largest_share(const Report& report, Wanted wanted) {
  const Estimate estimate(report);
  std::map<std::pair<std::string, std::string>, Share> shares;
  Share largest;
  for (const RowReport& row : report.rows) {
    if (!wanted(row)) continue;
    Share& share = shares[{row.collective, row.reason}];
    if (share.busiest == nullptr ||
        estimate.seconds_in(row) > estimate.seconds_in(*share.busiest)) {
      share.busiest = &row;
    }
    share.seconds += estimate.seconds_in(row);
    if (share.seconds >= largest.seconds) largest = share;
  }
  return largest;
}

bool stays_on_one_node(const Report& report) {
  return !report.rows.empty() && report.machine.nodes < 2 &&
         std::ranges::all_of(report.rows, [](const RowReport& row) { return row.nodes < 2; });
}

/// Their name. The calls with the most time may only be waiting.
std::string most_gaining_calls(const Report& report) {
  const Estimate estimate(report);
  std::map<std::string, double> saved;
  for (const RowReport& row : report.rows) {
    saved[row.collective] += estimate.saved_in(row, range_bounds, loose_bound);
  }
  return std::ranges::max_element(saved, {}, [](const auto& entry) { return entry.second; })->first;
}

bool takes_no_bound(const RowReport& row) {
  return is_candidate(row) && row.samples.count > 0 && row.samples.floating_share == 0;
}

/// Of a row that takes no bound. Older reports do not tell bytes from integers.
std::string why_no_bound(const Report& report, const RowReport& row) {
  if (row.samples.bytes_share == 0) {
    return fmt::format("the data is sent as {}integers, or reduced by an op that must be exact",
                       report.sites.empty() ? "MPI_BYTE or as " : "");
  }
  // One site with reals is enough for a bound to help.
  const auto promise = [](const SiteReport& site) {
    return std::pair(is_floating(guessed_reals(site)), site.crossing_bytes);
  };
  const SiteReport* busiest = nullptr;
  for (const SiteReport& site : report.sites) {
    if (site.calls.collective != row.collective || site.bytes_look_like.empty()) continue;
    if (busiest == nullptr || promise(site) > promise(*busiest)) busiest = &site;
  }
  std::string as_bytes = "the data is sent as MPI_BYTE, MPI_CHAR or MPI_PACKED";
  if (busiest == nullptr) return as_bytes;
  if (!is_floating(guessed_reals(*busiest))) return as_bytes + ", and does not look like reals";
  return fmt::format("{}. It looks like {}, so bytes_as can let a bound apply", as_bytes,
                     busiest->bytes_look_like);
}

/// `gaining` names the calls that would gain most, if any would.
std::string cause(const Report& report, const std::string& gaining) {
  const bool gains = !gaining.empty();
  if (report.rows.empty()) return "no call was intercepted";
  if (stays_on_one_node(report)) return "no call left its node, and Venturi saves network time";
  const double in_mpi = collective_seconds(report);
  if (!is_worthwhile(report, in_mpi)) {
    return fmt::format("the calls that were timed last only {}", rough_time(in_mpi));
  }
  const auto [row, seconds] = largest_share(
      report, [&](auto& r) { return !gains || (is_candidate(r) && r.collective == gaining); });
  if (row == nullptr) return "no call took any time";
  const std::string share =
      fmt::format("{} of the run goes to {}", percent_of_run(report, seconds), row->collective);
  if (!is_candidate(*row)) return fmt::format("{}, where {}", share, reason_meaning(row->reason));
  const bool blocks = call_of(*row).value_or(Call()).form == Form::blocking;
  std::string calls = share +
                      (blocks ? " between nodes" : " between nodes, with the waits for it") +
                      main_routine_text(report, row->collective);
  if (takes_no_bound(*row)) {
    return fmt::format("{}. No bound applies, since {}", calls, why_no_bound(report, *row));
  }
  if (gains) return calls;
  if (wire_ratio(*row, range_bounds, loose_bound) < 1 + smallest_gain) {
    return calls + ". Its data does not compress enough";
  }
  return calls +
         ". Compressing its data would take longer than sending it, or that time is mostly spent "
         "waiting for slower ranks";
}

/// From the seconds that the run would save without a bound, and with one.
std::string_view short_answer(const Report& report, double lossless, double bounded) {
  if (!is_worthwhile(report, std::max(bounded, lossless))) return "No";
  if (!is_worthwhile(report, lossless)) return "Only with an error bound";
  return lossless < bounded / 3 ? "Mainly with an error bound" : "Yes";
}

/// The flags without which the calls that gain would stay native.
std::string needed_flags(const Report& report) {
  const Estimate estimate(report);
  std::map<Form, double> saved;
  for (const RowReport& row : report.rows) {
    if (const auto call = call_of(row))
      saved[call->form] += estimate.saved_in(row, range_bounds, loose_bound);
  }
  return std::string(is_worthwhile(report, saved[Form::send]) ? " --point-to-point true" : "") +
         (is_worthwhile(report, saved[Form::nonblocking]) ? " --nonblocking true" : "");
}

std::vector<const RowReport*> sampled_rows(const Report& report) {
  std::vector<const RowReport*> rows;
  for (const RowReport& row : report.rows) {
    if (row.samples.count == 0 || row.ranks == 1) continue;
    if (rows.size() < most_sample_rows) rows.push_back(&row);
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
    section.sentences = {
        "These are the gains only. venturi calibrate finds which bounds your results tolerate."};
  }
  for (const double bound : bounds) {
    std::vector<std::string> cells{fmt::format("{:g}", bound)};
    for (const RowReport* row : columns) {
      cells.push_back(bound > loosest_useful(row->samples, kind)
                          ? "too loose"
                          : ratio_text(ratio_at(row->samples, kind, bound)));
    }
    cells.push_back(gain_text(report, Estimate(report).saved(kind, bound)));
    section.rows.push_back(cells);
  }
  return section;
}

}  // namespace

Section verdict_section(const Report& report) {
  const Estimate estimate(report);
  const double by_default = estimate.saved_by_default();
  const double lossless = estimate.saved();
  // `venturi calibrate` would try a bound on such bytes too.
  const Report guessed = with_bytes_as_reals(report);
  const double bounded = Estimate(guessed).saved(range_bounds, loose_bound);
  const bool bound_helps = is_worthwhile(report, bounded - lossless);
  const bool gains = is_worthwhile(report, std::max(bounded, lossless));
  const std::string flags = needed_flags(guessed);

  Section section{.title = "Will Venturi help?"};
  std::vector<std::string>& sentences = section.sentences;
  sentences.push_back(fmt::format("{}: {}.", short_answer(report, lossless, bounded),
                                  cause(report, gains ? most_gaining_calls(guessed) : "")));
  sentences.push_back("Estimated gain with no settings: " + gain_text(report, by_default) + '.');
  if (!flags.empty() && is_worthwhile(report, lossless - by_default)) {
    sentences.push_back(fmt::format("Lossless, with{}: {}.", flags, gain_text(report, lossless)));
  }
  if (bound_helps) {
    sentences.push_back(
        fmt::format("With a bound{}{}: {} to {} of the run, depending on how much rounding your "
                    "results tolerate.",
                    flags.empty() ? "" : " and", flags,
                    percent_of_run(report, Estimate(guessed).saved(range_bounds, tight_bound)),
                    percent_of_run(report, bounded)));
  }
  const Share unbounded = largest_share(report, takes_no_bound);
  if (unbounded.busiest != nullptr && is_worthwhile(report, unbounded.seconds)) {
    const std::string why = why_no_bound(report, *unbounded.busiest);
    if (sentences.front().find(why) == std::string::npos) {
      sentences.push_back(
          fmt::format("No bound applies to {}: {}.", label(*unbounded.busiest), why));
    }
  }
  if (std::string waiting = waiting_sentence(report); !waiting.empty()) {
    sentences.push_back(std::move(waiting));
  }

  const std::string launcher = fmt::format("mpiexec -n {}", report.ranks);
  const std::string program =
      report.command.empty() ? join_words({report.program}) : report.command;
  if (bound_helps) {
    sentences.push_back(
        fmt::format("Next: venturi calibrate --launcher \"{}\" --answer 'RESULT = (\\S+)' "
                    "--tolerance NUMBER -- {} ...",
                    launcher, program));
  } else if (gains) {
    sentences.push_back(
        fmt::format("Next: {} venturi run{} --log info -- {} ...", launcher, flags, program));
  } else if (stays_on_one_node(report)) {
    sentences.push_back(fmt::format(
        "Next, on several nodes: {} venturi run --mode observe --report run.json -- {} ...",
        launcher, program));
  }
  return section;
}

std::string waiting_sentence(const Report& report) {
  const WaitingReport& waiting = report.waiting;
  if (report.ranks_counted < 2 || !is_worthwhile(report, waiting.most_seconds)) return {};
  const double uneven = std::max(waiting.mean_seconds - waiting.least_seconds, 0.0);
  return fmt::format(
      "Ranks spend from {} (rank {}) to {} (rank {}) in MPI. So {} of the run is {}, and {} is "
      "waiting for ranks with more work{}.",
      rough_time(waiting.least_seconds), waiting.least_rank, rough_time(waiting.most_seconds),
      waiting.most_rank, percent_of_run(report, waiting.least_seconds),
      stays_on_one_node(report) ? "MPI's own" : "the network's", percent_of_run(report, uneven),
      uneven > waiting.least_seconds ? ": an imbalance, which no faster network removes" : "");
}

std::vector<Section> sample_sections(const Report& report) {
  std::vector<Section> sections{samples_section(report)};
  for (const BoundKind kind : bound_kinds) sections.push_back(bounds_section(report, kind));
  return sections;
}

}  // namespace venturi
