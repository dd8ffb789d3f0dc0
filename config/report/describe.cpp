#include "config/report/describe.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "config/decide.h"
#include "config/text.h"

namespace venturi {
namespace {

std::size_t columns_of(std::string_view utf8) {
  return std::size_t(
      std::count_if(utf8.begin(), utf8.end(), [](char c) { return (c & 0xc0) != 0x80; }));
}

template <class Row>
std::string collective_of(const Row& row) {
  return row.communicator == "inter" ? row.collective + " (inter)" : row.collective;
}

template <class Row>
std::string sizes_of(const Row& row) {
  if (row.max_bytes == UINT64_MAX) return "any";
  if (row.min_bytes == row.max_bytes) return exact_size(row.min_bytes);
  return exact_size(row.min_bytes) + '-' + exact_size(row.max_bytes + 1);
}

bool accelerated(const RowReport& row) { return row.reason == "accelerated"; }

bool has_size(const RowReport& row) { return row.reason != name(Reason::not_handled); }

std::vector<std::string> cells_of(const RowReport& row) {
  std::vector<std::string> cells{collective_of(row), has_size(row) ? sizes_of(row) : "-",
                                 std::to_string(row.calls), rough_time(row.seconds),
                                 row.rule.empty() ? "-" : row.rule};
  if (!accelerated(row)) {
    cells.push_back("native: " + row.reason);
    return cells;
  }
  cells.insert(cells.end(), {fmt::format("{}, {}", row.algorithm, fmt::join(row.codecs, "+")),
                             rough_size(double(row.raw_bytes)), rough_size(double(row.wire_bytes)),
                             rough_time(row.codec_seconds),
                             bound_text({row.abs_error, row.rel_error, row.range_error}),
                             fmt::format("{:.3g}", row.largest_error)});
  return cells;
}

/// The key `nonblocking` alone does not take such calls, though an observed run counts them.
bool lacks_rule_that_names_it(const RowReport& row) {
  const bool observed_by_default =
      row.reason == name(Reason::observing) && row.rule.starts_with("default-");
  if (row.reason != name(Reason::no_rule) && !observed_by_default) return false;
  return std::ranges::any_of(collectives, [&](Collective collective) {
    return has_listed_edges(collective) &&
           row.collective == name(Call{.collective = collective, .form = Form::nonblocking});
  });
}

void note_rows_left_out(Section& section, std::size_t all) {
  if (section.rows.size() == all) return;
  section.sentences.push_back(fmt::format("The first {} of {} rows:", section.rows.size(), all));
}

}  // namespace

std::string to_text(const Section& section, std::string_view prefix) {
  std::string text;
  for (const std::string& sentence : section.sentences) {
    text += fmt::format("{}{}\n", prefix, sentence);
  }
  if (section.rows.empty()) return text;
  std::vector<std::vector<std::string>> lines{section.headings};
  lines.insert(lines.end(), section.rows.begin(), section.rows.end());
  std::vector<std::size_t> widths(section.headings.size());
  for (const auto& cells : lines) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      widths.at(i) = std::max(widths.at(i), columns_of(cells[i]));
    }
  }
  for (const auto& cells : lines) {
    std::string line;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      line += cells[i] + std::string(widths[i] + 2 - columns_of(cells[i]), ' ');
    }
    text += fmt::format("{}{}\n", prefix, trim(line));
  }
  return text;
}

std::string rough_time(double seconds) {
  if (seconds >= 99.95) return fmt::format("{:.0f} s", seconds);
  if (seconds >= 0.9995) return fmt::format("{:.3g} s", seconds);
  if (seconds >= 0.9995e-3) return fmt::format("{:.3g} ms", seconds * 1e3);
  return fmt::format("{:.3g} us", seconds * 1e6);
}

std::string ratio_text(double ratio) { return fmt::format("{:.{}f}", ratio, ratio < 10 ? 1 : 0); }

std::string_view reason_meaning(std::string_view reason) {
  const auto* const found = std::find(reason_names.begin(), reason_names.end(), reason);
  switch (Reason(found - reason_names.begin())) {
    case Reason::accelerated:
      return "one of Venturi's schedules ran";
    case Reason::native_rule:
      return "the rule says algorithm = native";
    case Reason::single_rank:
      return "the communicator has one rank";
    case Reason::single_node:
      return "the call's ranks are on one node";
    case Reason::small:
      return "the call is smaller than min_bytes, min_pair_bytes or min_link_bytes asks";
    case Reason::no_rule:
      return "no rule matches";
    case Reason::no_schedule:
      return "a synchronous, buffered or ready send stays native, as do some collectives between "
             "groups";
    case Reason::unsupported_op:
      return "a user-defined op, MINLOC, MAXLOC, or an op that the type lacks";
    case Reason::invalid_argument:
      return "an argument is invalid, which MPI reports";
    case Reason::foreign_communicator:
      return "the communicator joins processes from spawn or connect";
    case Reason::not_set_up:
      return "these ranks had not yet exchanged enough data to make Venturi's set-up worthwhile";
    case Reason::no_resources:
      return "no scratch memory or message tags could be had";
    case Reason::device_memory:
      return "a buffer is in GPU memory";
    case Reason::native_is_faster:
      return "native MPI was faster in earlier calls, or the link is too fast for a gain";
    case Reason::native_on_trial:
      return "native MPI was being timed, to learn which path is faster";
    case Reason::bystander:
      return "this rank passed MPI_PROC_NULL";
    case Reason::observing:
      return "the policy would accelerate it, but the run was observed";
    case Reason::rdma_network:
      return "on an RDMA network a lossless floating reduction stays native, unless reproducible = "
             "false";
    case Reason::not_handled:
      return "Venturi only counts the time of such calls";
  }
  return "calls of more kinds than the report has rows";
}

std::string label(const RowReport& row) {
  return has_size(row) ? collective_of(row) + ' ' + sizes_of(row) : collective_of(row);
}

std::vector<RowReport> folded_rows(const Report& report) {
  const auto is_small = [](const RowReport& row) {
    constexpr std::uint64_t small_bytes = 16384;
    return row.reason == name(Reason::small) || (!accelerated(row) && row.max_bytes < small_bytes);
  };
  std::vector<RowReport> rows;
  for (const RowReport& row : report.rows) {
    const auto into = std::find_if(rows.begin(), rows.end(), [&](const RowReport& other) {
      return is_small(row) && is_small(other) && collective_of(other) == collective_of(row) &&
             other.reason == row.reason && other.rule == row.rule;
    });
    if (into == rows.end()) {
      rows.push_back(row);
      continue;
    }
    into->min_bytes = std::min(into->min_bytes, row.min_bytes);
    into->max_bytes = std::max(into->max_bytes, row.max_bytes);
    into->calls += row.calls;
    into->seconds += row.seconds;
  }
  std::stable_sort(rows.begin(), rows.end(),
                   [](const RowReport& a, const RowReport& b) { return a.seconds > b.seconds; });
  return rows;
}

double collective_seconds(const Report& report) {
  double seconds = 0;
  for (const RowReport& row : report.rows) seconds += row.seconds;
  return seconds;
}

std::string headline(const Report& report) {
  if (report.rows.empty()) {
    return report.mode == "off"
               ? "Nothing was intercepted: the mode is off."
               : "Nothing was intercepted. Either the program made no call "
                 "that Venturi handles, or it calls MPI through a library handle or "
                 "under RTLD_DEEPBIND, or it uses a serial stub of MPI.";
  }
  std::uint64_t calls = 0;
  std::uint64_t accelerated_calls = 0;
  double largest_error = 0;
  for (const RowReport& row : report.rows) {
    // A bystander's call is already counted on the ranks that took part.
    if (row.reason != name(Reason::bystander)) calls += row.calls;
    if (accelerated(row)) accelerated_calls += row.calls;
    largest_error = std::max(largest_error, row.largest_error);
  }
  std::string outcome = fmt::format("{} accelerated", accelerated_calls);
  if (report.mode == "observe") outcome = "all ran natively while observed";
  if (report.mode == "verify" && accelerated_calls > 0) {
    outcome += fmt::format(" and verified, with a largest error of {:.3g}", largest_error);
  }
  return fmt::format("{} MPI call{} took {} of {}; {}.", calls, calls == 1 ? "" : "s",
                     rough_time(collective_seconds(report)), rough_time(report.wall_seconds),
                     outcome);
}

Section calls_section(const Report& report, std::size_t most) {
  Section section{.title = std::string(calls_title),
                  .headings = {"call", "size", "calls", "time", "rule", "route"}};
  section.sentences = {fmt::format("{} on {} rank{}, {}, mode {}", report.program, report.ranks,
                                   report.ranks == 1 ? "" : "s", report.mpi, report.mode),
                       headline(report)};
  if (report.ranks_counted < report.ranks) {
    section.sentences.push_back(
        fmt::format("Only {} of the ranks could be counted.", report.ranks_counted));
  }
  if (const auto row = std::ranges::find_if(report.rows, lacks_rule_that_names_it);
      row != report.rows.end()) {
    section.sentences.push_back(fmt::format(
        "{} is taken only by a rule of yours with collective = \"{}\" and nonblocking = "
        "true; --nonblocking is not enough.",
        row->collective, row->collective.substr(1)));
  }
  std::uint64_t missed = 0;
  std::uint64_t on_nodes = 0;
  for (const RowReport& row : report.rows) {
    missed += row.missed_chunks;
    on_nodes += row.missed_chunks + row.shared_chunks;
  }
  if (missed > 0) {
    section.sentences.push_back(
        fmt::format("Within nodes, {} of {} pieces of data found Venturi's shared memory full, and "
                    "went the slower way through MPI.",
                    missed, on_nodes));
  }
  if (std::any_of(report.rows.begin(), report.rows.end(), accelerated)) {
    section.headings.insert(section.headings.end(), {"raw", "wire", "codec", "bound"});
    if (report.mode == "verify") section.headings.emplace_back("largest error");
  }
  const std::vector<RowReport> rows = most == SIZE_MAX ? report.rows : folded_rows(report);
  for (const RowReport& row : rows) {
    if (section.rows.size() == most) break;
    section.rows.push_back(cells_of(row));
    section.rows.back().resize(section.headings.size());
  }
  note_rows_left_out(section, rows.size());
  return section;
}

Section learnt_section(const Report& report, std::size_t most) {
  Section section{.title = "What was learnt",
                  .headings = {"collective", "size", "ranks", "nodes", "data", "native", "raw",
                               "compressed", "chosen"}};
  if (report.learnt.empty()) return section;
  section.sentences = {"The paths that the rules allow were timed against each other."};
  const auto timed = [](double seconds) { return seconds > 0 ? rough_time(seconds) : "-"; };
  for (const RaceReport& result : report.learnt) {
    if (section.rows.size() == most) break;
    section.rows.push_back({collective_of(result), sizes_of(result), std::to_string(result.ranks),
                            std::to_string(result.nodes),
                            result.compressible ? "compressible" : "incompressible",
                            timed(result.native_seconds), timed(result.raw_seconds),
                            timed(result.compressed_seconds), result.winner});
  }
  note_rows_left_out(section, report.learnt.size());
  return section;
}

}  // namespace venturi
