#include "tools/command/html.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tools/command/gain.h"

namespace venturi {
namespace {

constexpr std::string_view head =
    R"(<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --ink: #1c2430; --paper: #fff; --line: #d8dde4 }
@media (prefers-color-scheme: dark) { :root { --ink: #e3e8ef; --paper: #14181e; --line: #353d49 } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper);
       max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.5rem } h2 { font-size: 1.15rem; margin-top: 2.2rem } p { margin: .3rem 0 }
.wide { overflow-x: auto; margin-top: .7rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 14px }
th, td { text-align: left; padding: .25rem 1.2rem .25rem 0; border-bottom: 1px solid var(--line);
         white-space: nowrap; vertical-align: top }
td:nth-child(2):last-child { white-space: normal }
svg { display: block; font-size: 13px } text { fill: var(--ink) } line { stroke: var(--line) }
</style>
)";

constexpr std::array<std::string_view, 5> colours{"#2b7bd6", "#e07b00", "#1f9d6b", "#c2509b",
                                                  "#8a6fd1"};
constexpr std::size_t most_bars = 15;
constexpr int plot_width = 860;

std::string escape(std::string_view text) {
  std::string html;
  for (const char c : text) {
    const bool special = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    html += special ? fmt::format("&#{};", int(c)) : std::string(1, c);
  }
  return html;
}

std::string text_at(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     escape(text));
}

std::string box_at(double x, double y, double width, std::string_view colour) {
  return fmt::format(
      R"svg(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="14" rx="2" fill="{}"/>)svg", x, y,
      width, colour);
}

std::string line_between(double x1, double y1, double x2, double y2) {
  return fmt::format(R"(<line x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}"/>)", x1, y1, x2, y2);
}

std::string figure(double height, std::string_view title, std::string_view content) {
  return fmt::format(
      "<div class=\"wide\"><svg role=\"img\" aria-label=\"{}\" width=\"{}\" "
      "height=\"{:.0f}\">{}</svg></div>\n",
      escape(title), plot_width, height, content);
}

std::string time_plot(const Report& report) {
  constexpr double left = 270;
  constexpr double longest = 380;
  constexpr double step = 24;
  if (report.rows.empty() || report.rows.front().seconds <= 0) return {};
  std::string content;
  double y = 4;
  for (const RowReport& row :
       std::span(report.rows).first(std::min(report.rows.size(), most_bars))) {
    const double width =
        std::clamp(longest * row.seconds / report.rows.front().seconds, 1.0, longest);
    const bool ours = is_candidate(row) || row.reason == "accelerated";
    content +=
        text_at(left - 8, y + 12, "end", label(row)) +
        box_at(left, y, width, ours ? colours[0] : "#8993a1") +
        text_at(left + width + 8, y + 12, "start", rough_time(row.seconds) + ", " + row.reason);
    y += step;
  }
  return figure(y, "Time in each kind of call", content);
}

/// A logarithmic axis from one pixel to another.
struct Axis {
  double base;
  double from;
  double to;
  double low = HUGE_VAL;
  double high = -HUGE_VAL;

  [[nodiscard]] double power(double value) const { return std::log(value) / std::log(base); }
  void include(double value) {
    constexpr double rounding = 1e-9;
    low = std::min(low, std::floor(power(value) + rounding));
    high = std::max({high, std::ceil(power(value) - rounding), low + 1});
  }
  [[nodiscard]] double pixel(double value) const {
    return from + (to - from) * (power(value) - low) / (high - low);
  }
  [[nodiscard]] std::vector<double> ticks() const {
    constexpr int most = 10;
    std::vector<double> values;
    for (int at = int(low); at <= int(high); at += int(high - low) / most + 1) {
      values.push_back(std::pow(base, at));
    }
    return values;
  }
};

std::string ratio_plot(const Report& report, BoundKind kind) {
  Axis x{10, 70, 590};
  Axis y{2, 250, 30};
  y.include(1);
  std::vector<const RowReport*> curves;
  for (const RowReport& row : report.rows) {
    const std::vector<RatioAtBound> rungs = useful_bounds(row.samples, kind);
    if (rungs.empty() || curves.size() == colours.size()) continue;
    curves.push_back(&row);
    for (const RatioAtBound& rung : rungs) {
      x.include(rung.bound);
      y.include(rung.ratio);
    }
  }
  if (curves.empty()) return {};

  std::string content = text_at(x.from, y.to - 14, "start", "compression ratio") +
                        text_at((x.from + x.to) / 2, y.from + 42, "middle", kind.key);
  for (const double tick : x.ticks()) {
    content += line_between(x.pixel(tick), y.from, x.pixel(tick), y.to) +
               text_at(x.pixel(tick), y.from + 20, "middle", fmt::format("{:g}", tick));
  }
  for (const double tick : y.ticks()) {
    content += line_between(x.from, y.pixel(tick), x.to, y.pixel(tick)) +
               text_at(x.from - 10, y.pixel(tick) + 4, "end", fmt::format("{:g}", tick));
  }
  for (std::size_t i = 0; i < curves.size(); ++i) {
    std::string points;
    for (const RatioAtBound& rung : useful_bounds(curves[i]->samples, kind)) {
      points += fmt::format("{:.1f},{:.1f} ", x.pixel(rung.bound), y.pixel(rung.ratio));
      content += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3.5" fill="{}"/>)",
                             x.pixel(rung.bound), y.pixel(rung.ratio), colours.at(i));
    }
    const double legend_y = y.to + 24 * double(i);
    content += fmt::format(R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="2"/>)",
                           points, colours.at(i)) +
               box_at(x.to + 24, legend_y, 14, colours.at(i)) +
               text_at(x.to + 44, legend_y + 12, "start", label(*curves[i]));
  }
  return figure(y.from + 52, fmt::format("Compression ratio against {}", kind.key), content);
}

std::string table_row(std::span<const std::string> cells, std::string_view tag) {
  std::string html = "<tr>";
  for (const std::string& cell : cells) html += fmt::format("<{0}>{1}</{0}>", tag, escape(cell));
  return html + "</tr>\n";
}

std::string plot_for(const Section& section, const Report& report) {
  for (const BoundKind kind : bound_kinds) {
    if (section.headings.front() == kind.key) return ratio_plot(report, kind);
  }
  return section.title == calls_title ? time_plot(report) : "";
}

}  // namespace

std::string html_page(const Report& report, std::span<const Section> sections) {
  std::string html = fmt::format("{0}{1}<title>Venturi: {2}</title>\n<h1>Venturi: {2}</h1>\n",
                                 html_start, head, escape(report.program));
  for (const Section& section : sections) {
    html += fmt::format("<h2>{}</h2>\n", escape(section.title));
    for (const std::string& sentence : section.sentences)
      html += "<p>" + escape(sentence) + "</p>\n";
    if (section.rows.empty()) continue;
    html += plot_for(section, report) + "<div class=\"wide\"><table>\n" +
            table_row(section.headings, "th");
    for (const auto& cells : section.rows) html += table_row(cells, "td");
    html += "</table></div>\n";
  }
  return html + "</html>\n";
}

}  // namespace venturi
