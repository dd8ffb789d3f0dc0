// Pages with plots that need no other file and no script. All text is escaped here.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "config/report/describe.h"

namespace venturi {

/// How every page starts.
inline constexpr std::string_view html_start =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"generator\" content=\"venturi report\">\n";

struct Bar {
  std::string name;
  double length = 0;
  std::string note;
  bool highlighted = false;
};

std::string bar_plot(std::string_view title, std::span<const Bar> bars);

struct Point {
  double x = 0;
  double y = 0;
};

struct Curve {
  std::string name;
  std::vector<Point> points;
};

/// A dashed line across the plot.
struct Level {
  std::string name;
  double y = 0;
};

/// The x axis is in powers of ten. Points that are not positive are left out.
struct LinePlot {
  std::string x_name;
  std::string y_name;
  /// Of a logarithmic y axis; none for a linear one from zero.
  std::optional<double> y_base;
  std::vector<Curve> curves;
  std::vector<Level> levels;
};

/// Of the first few curves. Empty if there is no point to show.
std::string line_plot(LinePlot plot);

/// `plots_for` gives the plots that stand above a section's table.
std::string html_page(std::string_view title, std::span<const Section> sections,
                      const std::function<std::string(const Section&)>& plots_for);

}  // namespace venturi
