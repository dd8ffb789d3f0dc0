#include "tools/command/routines.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <span>
#include <utility>

#include "config/text.h"
#include "tools/command/call_sites.h"
#include "tools/command/gain.h"
#include "tools/command/source_lines.h"

namespace venturi {
namespace {

/// Many programs keep their answer under it.
constexpr double typical_bound = 1e-7;

constexpr std::string_view script_name = "the script";

/// Fills in the name, the source and the place.
void locate(const Report& report, const CallSites& sites, std::size_t site, RoutineCost& cost) {
  const std::optional<CallSites::Routine> routine = sites.routine_of(site);
  if (!routine) {
    cost.name = "(unknown)";
    return;
  }
  const FrameReport& frame = report.sites[site].stack[routine->depth];
  const ModuleReport& module = report.modules[frame.module];
  cost.called_from = to_text(routine->place);
  cost.source = module.name;
  if (routine->is_script()) {
    cost.name = script_name;
    return;
  }
  const SourceLine line = find_source_line(module, frame.offset);
  const std::string& symbol = frame.symbol.empty() ? line.symbol : frame.symbol;
  cost.name = short_name(symbol.empty() ? routine->place
                                        : Place{module.name, std::string(function_name(symbol))});
  const auto callers = std::span(report.sites[site].stack).subspan(routine->depth);
  const auto named = std::ranges::find_if(callers, [&](const FrameReport& caller) {
    return caller.module == frame.module && !caller.symbol.empty();
  });
  if (symbol.empty() && named != callers.end()) {
    cost.name = "within " + short_name({module.name, std::string(function_name(named->symbol))});
  }
  if (!line.file_and_line.empty()) cost.source = line.file_and_line;
}

std::string data_text(const SiteReport& site) {
  if (site.bytes_look_like.empty()) return site.data;
  return site.bytes_look_like == "mixture" ? "bytes, a mixture"
                                           : "bytes, like " + site.bytes_look_like;
}

/// Puts the group's costliest site first.
RoutineCost cost_of(const Report& report, const Estimate& estimate, SiteGroup& group) {
  const auto saved_in = [&](const SiteReport& site) {
    return estimate.saved_in(site.calls, range_bounds, typical_bound);
  };
  std::ranges::stable_sort(group, std::greater(), [&](std::size_t i) {
    return std::max(report.sites[i].calls.seconds, saved_in(report.sites[i]));
  });
  RoutineCost cost;
  std::uint64_t most_bytes = 0;
  for (const std::size_t i : group) {
    const SiteReport& site = report.sites[i];
    cost.seconds += site.calls.seconds;
    if (std::ranges::count(cost.calls, site.calls.collective) == 0) {
      cost.calls.push_back(site.calls.collective);
    }
    if (!is_candidate(site.calls)) continue;
    cost.crossing_bytes += double(site.crossing_bytes);
    cost.saved += saved_in(site);
    if (!site.data.empty() && site.crossing_bytes >= most_bytes) {
      most_bytes = site.crossing_bytes;
      cost.data = data_text(site);
    }
  }
  return cost;
}

std::string with_share(const Report& report, double seconds) {
  return fmt::format("{} ({})", rough_time(seconds), percent_of_run(report, seconds));
}

}  // namespace

std::vector<RoutineCost> costly_routines(const Report& report, std::size_t most) {
  const CallSites sites(report);
  const Estimate estimate(report);
  SiteGroup all(report.sites.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<std::pair<RoutineCost, std::size_t>> with_sites;
  for (SiteGroup& group : sites.by_routine(all)) {
    RoutineCost cost = cost_of(report, estimate, group);
    with_sites.emplace_back(std::move(cost), group.front());
  }
  std::ranges::stable_sort(with_sites, std::greater(), [](const auto& entry) {
    return std::max(entry.first.seconds, entry.first.saved);
  });
  with_sites.resize(std::min(with_sites.size(), most));
  std::vector<RoutineCost> costs;
  for (auto& [cost, site] : with_sites) {
    locate(report, sites, site, cost);
    costs.push_back(std::move(cost));
  }
  return costs;
}

std::string main_routine_text(const Report& report, std::string_view calls) {
  const CallSites sites(report);
  const Estimate estimate(report);
  SiteGroup taken;
  for (std::size_t i = 0; i < report.sites.size(); ++i) {
    const RowReport& row = report.sites[i].calls;
    if (is_candidate(row) && row.collective == calls) taken.push_back(i);
  }
  double total = 0;
  double most = 0;
  std::size_t main_site = 0;
  for (const SiteGroup& group : sites.by_routine(taken)) {
    double seconds = 0;
    for (const std::size_t i : group) seconds += estimate.seconds_in(report.sites[i].calls);
    total += seconds;
    if (seconds > most) main_site = group.front();
    most = std::max(most, seconds);
  }
  if (most <= 0) return {};
  const std::optional<CallSites::Routine> routine = sites.routine_of(main_site);
  if (!routine || routine->is_script()) return {};
  RoutineCost cost;
  locate(report, sites, main_site, cost);
  return fmt::format(", {:.0f}% of that from {}", 100 * most / total, cost.name);
}

Section routines_section(const Report& report, std::size_t most, bool with_places) {
  Section section{.title = std::string(routines_title),
                  .headings = {"routine", "source", "calls", "time", "between nodes", "data",
                               fmt::format("range_error {:g} saves", typical_bound)}};
  if (with_places) section.headings.emplace_back("called_from");
  const auto or_dash = [](const std::string& text) { return text.empty() ? "-" : text; };
  for (RoutineCost& cost : costly_routines(report, most)) {
    if (cost.name == script_name) {
      section.sentences = {"A script's lines are not seen, so all its calls count as one routine."};
    }
    constexpr std::size_t most_calls = 3;
    if (cost.calls.size() > most_calls) {
      cost.calls.resize(most_calls);
      cost.calls.back() = "...";
    }
    section.rows.push_back(
        {cost.name, or_dash(cost.source), fmt::format("{}", fmt::join(cost.calls, ", ")),
         with_share(report, cost.seconds),
         cost.crossing_bytes > 0 ? rough_size(cost.crossing_bytes) : "-", or_dash(cost.data),
         cost.saved > 0 ? with_share(report, cost.saved) : "-"});
    if (with_places) section.rows.back().push_back(or_dash(cost.called_from));
  }
  return section;
}

}  // namespace venturi
