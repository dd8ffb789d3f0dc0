#include "tools/command/html.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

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
polyline { fill: none; stroke-width: 2 }
</style>
)";

constexpr std::array<std::string_view, 5> colours{"#2b7bd6", "#e07b00", "#1f9d6b", "#c2509b",
                                                  "#8a6fd1"};
constexpr std::string_view grey = "#8993a1";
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

bool can_show(double value) { return value > 1e-300 && value < 1e300; }

/// From one pixel to another: logarithmic if it has a base, and else linear from zero.
struct Axis {
  std::optional<double> base;
  double from = 0;
  double to = 0;
  double low = base ? HUGE_VAL : 0;
  double high = -HUGE_VAL;

  [[nodiscard]] double place(double value) const {
    return base ? std::log(value) / std::log(*base) : value;
  }
  /// A linear axis has ticks at multiples of 1, 2 or 5 times a power of ten.
  [[nodiscard]] double step() const {
    constexpr double most_ticks = 10;
    if (base) return std::floor((high - low) / most_ticks) + 1;
    const double unit = std::pow(10, std::floor(std::log10(high)));
    if (high < 2 * unit) return unit / 5;
    return high < 5 * unit ? unit / 2 : unit;
  }
  void include(double value) {
    constexpr double rounding = 1e-9;
    constexpr double headroom = 1.1;
    if (base) low = std::min(low, std::floor(place(value) + rounding));
    high = base ? std::max({high, std::ceil(place(value) - rounding), low + 1})
                : std::max(high, headroom * value);
  }
  [[nodiscard]] double pixel(double value) const {
    return from + (to - from) * (place(value) - low) / (high - low);
  }
  [[nodiscard]] std::vector<double> ticks() const {
    std::vector<double> values;
    for (int i = 0; low + i * step() <= high; ++i) {
      values.push_back(base ? std::pow(*base, low + i * step()) : i * step());
    }
    return values;
  }
};

std::string grid(const Axis& x, const Axis& y) {
  std::string content;
  for (const double tick : x.ticks()) {
    content += line_between(x.pixel(tick), y.from, x.pixel(tick), y.to) +
               text_at(x.pixel(tick), y.from + 20, "middle", fmt::format("{:g}", tick));
  }
  for (const double tick : y.ticks()) {
    content += line_between(x.from, y.pixel(tick), x.to, y.pixel(tick)) +
               text_at(x.from - 10, y.pixel(tick) + 4, "end", fmt::format("{:g}", tick));
  }
  return content;
}

std::string table_row(std::span<const std::string> cells, std::string_view tag) {
  std::string html = "<tr>";
  for (const std::string& cell : cells) html += fmt::format("<{0}>{1}</{0}>", tag, escape(cell));
  return html + "</tr>\n";
}

}  // namespace

std::string bar_plot(std::string_view title, std::span<const Bar> bars) {
  constexpr double left = 270;
  constexpr double widest = 380;
  constexpr double step = 24;
  double longest = 0;
  for (const Bar& bar : bars) longest = std::max(longest, bar.length);
  if (longest <= 0) return {};
  std::string content;
  double y = 4;
  for (const Bar& bar : bars) {
    const double width = std::max(widest * bar.length / longest, 1.0);
    content += text_at(left - 8, y + 12, "end", bar.name) +
               box_at(left, y, width, bar.highlighted ? colours[0] : grey) +
               text_at(left + width + 8, y + 12, "start", bar.note);
    y += step;
  }
  return figure(y, title, content);
}

std::string line_plot(LinePlot plot) {
  Axis x{10, 70, 590};
  Axis y{plot.y_base, 250, 30};
  for (Curve& curve : plot.curves) {
    std::erase_if(curve.points, [](Point p) { return !can_show(p.x) || !can_show(p.y); });
    std::ranges::stable_sort(curve.points, {}, &Point::x);
  }
  std::erase_if(plot.curves, [](const Curve& curve) { return curve.points.empty(); });
  std::erase_if(plot.levels, [](const Level& level) { return !can_show(level.y); });
  if (plot.curves.empty()) return {};
  plot.curves.resize(std::min(plot.curves.size(), colours.size()));
  for (const Level& level : plot.levels) y.include(level.y);
  for (const Curve& curve : plot.curves) {
    for (const Point point : curve.points) {
      x.include(point.x);
      y.include(point.y);
    }
  }

  std::string content = text_at(x.from, y.to - 14, "start", plot.y_name) +
                        text_at((x.from + x.to) / 2, y.from + 42, "middle", plot.x_name) +
                        grid(x, y);
  double legend_y = y.to;
  const auto draw = [&](const std::string& path, std::string_view style, std::string_view name) {
    content +=
        fmt::format(R"(<polyline points="{0}" {1}/><polyline points="{2},{4} {3},{4}" {1}/>)", path,
                    style, x.to + 20, x.to + 46, legend_y + 7) +
        text_at(x.to + 54, legend_y + 12, "start", name);
    legend_y += 24;
  };
  for (std::size_t i = 0; i < plot.curves.size(); ++i) {
    std::string path;
    for (const Point point : plot.curves[i].points) {
      path += fmt::format("{:.1f},{:.1f} ", x.pixel(point.x), y.pixel(point.y));
      content += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3.5" fill="{}"/>)",
                             x.pixel(point.x), y.pixel(point.y), colours.at(i));
    }
    draw(path, fmt::format(R"(stroke="{}")", colours.at(i)), plot.curves[i].name);
  }
  int dash = 10;
  for (const Level& level : plot.levels) {
    draw(fmt::format("{0},{2:.1f} {1},{2:.1f}", x.from, x.to, y.pixel(level.y)),
         fmt::format(R"(stroke="{}" stroke-dasharray="{} 4")", grey, dash), level.name);
    dash = 2;
  }
  return figure(y.from + 52, fmt::format("{} against {}", plot.y_name, plot.x_name), content);
}

std::string html_page(std::string_view title, std::span<const Section> sections,
                      const std::function<std::string(const Section&)>& plots_for) {
  std::string html = fmt::format("{0}{1}<title>Venturi: {2}</title>\n<h1>Venturi: {2}</h1>\n",
                                 html_start, head, escape(title));
  for (const Section& section : sections) {
    html += fmt::format("<h2>{}</h2>\n", escape(section.title));
    for (const std::string& sentence : section.sentences)
      html += "<p>" + escape(sentence) + "</p>\n";
    if (section.rows.empty()) continue;
    html +=
        plots_for(section) + "<div class=\"wide\"><table>\n" + table_row(section.headings, "th");
    for (const auto& cells : section.rows) html += table_row(cells, "td");
    html += "</table></div>\n";
  }
  return html + "</html>\n";
}

}  // namespace venturi
