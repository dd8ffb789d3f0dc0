#include "tools/command/report_page.h"

#include "tools/command/gain.h"
#include "tools/command/html.h"
#include "tools/command/routines.h"

namespace venturi {
namespace {

constexpr std::size_t most_bars = 15;

std::string time_plot(const Report& report) {
  std::vector<Bar> bars;
  for (const RowReport& row : folded_rows(report)) {
    if (bars.size() == most_bars) break;
    bars.push_back({label(row), row.seconds, rough_time(row.seconds) + ", " + row.reason,
                    is_candidate(row) || row.reason == "accelerated"});
  }
  return bar_plot("Time in each kind of call", bars);
}

std::string routines_plot(const Report& report) {
  std::vector<Bar> bars;
  for (const RoutineCost& cost : costly_routines(report, most_bars)) {
    bars.push_back({cost.name, cost.seconds, rough_time(cost.seconds), cost.saved > 0});
  }
  return bar_plot("Time in MPI of each routine", bars);
}

std::string ratio_plot(const Report& report, BoundKind kind) {
  LinePlot plot{std::string(kind.key), "compression ratio", 2, {}, {{"uncompressed", 1}}};
  for (const RowReport& row : report.rows) {
    Curve& curve = plot.curves.emplace_back(Curve{label(row)});
    for (const RatioAtBound& rung : useful_bounds(row.samples, kind)) {
      curve.points.push_back({rung.bound, rung.ratio});
    }
  }
  return line_plot(std::move(plot));
}

}  // namespace

std::string report_page(const Report& report, std::span<const Section> sections) {
  return html_page(report.program, sections, [&](const Section& section) {
    for (const BoundKind kind : bound_kinds) {
      if (section.headings.front() == kind.key) return ratio_plot(report, kind);
    }
    if (section.title == routines_title) return routines_plot(report);
    return section.title == calls_title ? time_plot(report) : "";
  });
}

}  // namespace venturi
