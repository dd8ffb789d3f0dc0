#include "shim/report/describe.h"

#include <fmt/format.h>

#include <algorithm>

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

std::string bound_of(const RowReport& row) {
  std::vector<std::string> parts;
  if (row.abs_error > 0) parts.push_back(fmt::format("abs {}", row.abs_error));
  if (row.rel_error > 0) parts.push_back(fmt::format("rel {}", row.rel_error));
  return parts.empty() ? "lossless" : fmt::format("{}", fmt::join(parts, " "));
}

std::vector<std::string> cells_of(const RowReport& row) {
  std::vector<std::string> cells{collective_of(row), sizes_of(row), std::to_string(row.calls),
                                 rough_time(row.seconds), row.rule.empty() ? "-" : row.rule};
  if (!accelerated(row)) {
    cells.push_back("native: " + row.reason);
    return cells;
  }
  cells.insert(cells.end(), {fmt::format("{}, {}", row.algorithm, fmt::join(row.codecs, "+")),
                             rough_size(double(row.raw_bytes)), rough_size(double(row.wire_bytes)),
                             rough_time(row.codec_seconds), bound_of(row),
                             fmt::format("{:.3g}", row.largest_error)});
  return cells;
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

std::string label(const RowReport& row) { return collective_of(row) + ' ' + sizes_of(row); }

double collective_seconds(const Report& report) {
  double seconds = 0;
  for (const RowReport& row : report.rows) seconds += row.seconds;
  return seconds;
}

std::string headline(const Report& report) {
  if (report.rows.empty()) {
    return report.mode == "off" ? "Nothing was intercepted: the mode is off."
                                : "Nothing was intercepted: the program called none of the "
                                  "blocking collectives that Venturi handles.";
  }
  std::uint64_t calls = 0;
  std::uint64_t accelerated_calls = 0;
  double largest_error = 0;
  for (const RowReport& row : report.rows) {
    calls += row.calls;
    if (accelerated(row)) accelerated_calls += row.calls;
    largest_error = std::max(largest_error, row.largest_error);
  }
  std::string outcome = fmt::format("{} accelerated", accelerated_calls);
  if (report.mode == "observe") outcome = "all ran natively while observed";
  if (report.mode == "verify" && accelerated_calls > 0) {
    outcome += fmt::format(" and verified, with a largest error of {:.3g}", largest_error);
  }
  return fmt::format("{} collective call{} took {} of {}; {}.", calls, calls == 1 ? "" : "s",
                     rough_time(collective_seconds(report)), rough_time(report.wall_seconds),
                     outcome);
}

Section calls_section(const Report& report, std::size_t most) {
  Section section{.title = "Where collective time goes",
                  .headings = {"collective", "size", "calls", "time", "rule", "route"}};
  section.sentences = {fmt::format("{} on {} rank{}, {}, mode {}", report.program, report.ranks,
                                   report.ranks == 1 ? "" : "s", report.mpi, report.mode),
                       headline(report)};
  if (report.ranks_counted < report.ranks) {
    section.sentences.push_back(
        fmt::format("Only {} of the ranks could be counted.", report.ranks_counted));
  }
  if (std::any_of(report.rows.begin(), report.rows.end(), accelerated)) {
    section.headings.insert(section.headings.end(), {"raw", "wire", "codec", "bound"});
    if (report.mode == "verify") section.headings.emplace_back("largest error");
  }
  for (const RowReport& row : report.rows) {
    if (section.rows.size() == most) break;
    section.rows.push_back(cells_of(row));
    section.rows.back().resize(section.headings.size());
  }
  note_rows_left_out(section, report.rows.size());
  return section;
}

Section learnt_section(const Report& report, std::size_t most) {
  Section section{.title = "What was learnt",
                  .headings = {"collective", "size", "ranks", "nodes", "data", "native", "raw",
                               "compressed", "chosen"}};
  if (report.learnt.empty()) return section;
  section.sentences = {"Paths that give the same bits were timed against each other."};
  const auto timed = [](double seconds) { return seconds > 0 ? rough_time(seconds) : "-"; };
  for (const LessonReport& lesson : report.learnt) {
    if (section.rows.size() == most) break;
    section.rows.push_back({collective_of(lesson), sizes_of(lesson), std::to_string(lesson.ranks),
                            std::to_string(lesson.nodes),
                            lesson.compressible ? "compressible" : "incompressible",
                            timed(lesson.native_seconds), timed(lesson.raw_seconds),
                            timed(lesson.compressed_seconds), lesson.winner});
  }
  note_rows_left_out(section, report.learnt.size());
  return section;
}

}  // namespace venturi
