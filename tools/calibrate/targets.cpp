#include "tools/calibrate/targets.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <map>
#include <span>
#include <utility>

#include "config/report/publish.h"
#include "config/report/samples.h"

namespace venturi::calibrate {
namespace {

/// Callers whose messages differ so much in size send different things through one function.
constexpr double unlike_sizes = 1.5;

/// A routine stays lossless if a bound gains less on each of its bytes than this part of the mean.
constexpr double least_yield = 0.1;

/// A search has too few runs to get further.
constexpr int most_divisions = 5;

SiteGroup sites_of(const Kind& kind) {
  SiteGroup sites;
  for (const auto& [site, facts] : kind.sites) sites.push_back(site);
  return sites;
}

Prospect prospect_of(const Kind& kind, const SiteGroup& sites) {
  Prospect sum;
  for (const std::size_t site : sites) sum += kind.sites.at(site).prospect;
  return sum;
}

/// Of the site with the most bytes.
const KindSite& busiest(const Kind& kind, const SiteGroup& sites) {
  return kind.sites.at(std::ranges::max(sites, {}, [&](auto i) { return kind.sites.at(i).bytes; }));
}

bool differ_in_size(const Kind& kind, const std::vector<SiteGroup>& groups) {
  const auto size = [&](const SiteGroup& group) { return busiest(kind, group).mean_bytes; };
  const auto [smallest, largest] = std::ranges::minmax_element(groups, {}, size);
  return size(*largest) > unlike_sizes * size(*smallest);
}

SiteGroup joined(std::span<const SiteGroup> groups) {
  SiteGroup all;
  for (const SiteGroup& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

/// Routines that send little often steer the program, and to round them gains nothing. They are
/// weighed by bytes, which do not vary with a run's timing.
std::vector<SiteGroup> fewest_of(std::vector<SiteGroup> groups, const Kind& kind) {
  const auto gain = [&](const SiteGroup& sites) { return prospect_of(kind, sites).most(); };
  const auto bytes = [&](const SiteGroup& sites) {
    double sum = 0;
    for (const std::size_t site : sites) sum += kind.sites.at(site).bytes;
    return sum;
  };
  const SiteGroup all = joined(groups);
  const double least_gain_by_byte = least_yield * gain(all) / std::max(bytes(all), 1.0);
  std::erase_if(groups,
                [&](const SiteGroup& g) { return gain(g) <= least_gain_by_byte * bytes(g); });
  std::ranges::stable_sort(groups, std::greater(), bytes);
  double spare = (1 - nearly_all) * bytes(joined(groups));
  while (!groups.empty() && bytes(groups.back()) <= spare) {
    spare -= bytes(groups.back());
    groups.pop_back();
  }
  return groups;
}

/// Such as "a, b and 2 more".
std::string some_names(const std::vector<Place>& places, std::size_t most) {
  std::vector<std::string> names;
  for (const Place& place : places) {
    if (std::ranges::count(names, short_name(place)) == 0) names.push_back(short_name(place));
  }
  if (names.size() > most) {
    const std::size_t more = names.size() - most + 1;
    names.resize(most);
    names.back() = fmt::format("{} more", more);
  }
  const std::string last = names.back();
  names.pop_back();
  return names.empty() ? last : fmt::format("{} and {}", fmt::join(names, ", "), last);
}

std::string power_text(double bound) { return fmt::format("1e{}", std::lround(std::log10(bound))); }

/// Empty if the run has no such rule.
std::span<const RuleSiteReport> reached_by(const Rule& rule, const Report& report) {
  const auto found = std::ranges::find(report.rules, name_in_report(rule), &RuleReport::name);
  if (found == report.rules.end() || found->sites.size() != rule.sites.size()) return {};
  return found->sites;
}

std::vector<Place> drop_sites_that_rounded_nothing(Rule& rule,
                                                   std::span<const RuleSiteReport> reached) {
  std::vector<Place> untried;
  std::vector<Site> kept;
  for (std::size_t i = 0; i < rule.sites.size(); ++i) {
    const Site& site = rule.sites[i];
    const RuleSiteReport calls = reached.empty() ? RuleSiteReport() : reached[i];
    const bool may_round = site.stated_bound().allows_loss() || is_floating(site.bytes_as);
    if (!may_round || calls.bounded_calls > 0) {
      kept.push_back(site);
      continue;
    }
    untried.push_back(site.called_from.front());
    if (calls.rank_calls == 0) continue;
    // Without it, its calls would go on to a later site's bound, or to the rule's.
    Site& lossless = kept.emplace_back();
    lossless.called_from = site.called_from;
    lossless.range_error = 0;
  }
  rule.sites = std::move(kept);
  return untried;
}

}  // namespace

Targets::Targets(const Report& observed, bool timed)
    : kinds_(find_kinds(observed, timed)),
      call_sites_(observed),
      bytes_as_(observed.sites.size(), Element::bytes) {
  for (std::size_t i = 0; i < kinds_.size(); ++i) {
    const Kind& kind = kinds_[i];
    if (kind.sites.empty()) {
      targets_.push_back({i});
      prospects_.push_back(kind.prospect);
      wholes_.emplace_back();
      continue;
    }
    std::vector<SiteGroup> groups = fewest_of(candidates(kind), kind);
    if (!groups.empty()) add(i, std::move(groups), std::nullopt, 0);
  }
}

/// The groups that can be chosen or left, each with places of its own.
std::vector<SiteGroup> Targets::candidates(const Kind& kind) {
  const SiteGroup all = sites_of(kind);
  const auto has_places = [&](const SiteGroup& g) {
    return call_sites_.places(g, all).has_value();
  };
  std::vector<SiteGroup> groups;
  for (SiteGroup& routine : call_sites_.by_routine(all)) {
    const auto gain = [&](std::size_t site) { return kind.sites.at(site).prospect.most(); };
    const Element reals = kind.sites.at(std::ranges::max(routine, {}, gain)).reals_in_bytes;
    // The guess must not reach bytes that look like anything else.
    std::erase_if(routine, [&](std::size_t site) {
      return kind.sites.at(site).has_bytes && kind.sites.at(site).reals_in_bytes != reals;
    });
    for (const std::size_t site : routine) bytes_as_[site] = reals;
    std::vector<SiteGroup> parts = call_sites_.by_caller(routine);
    if (!differ_in_size(kind, parts) || !std::ranges::all_of(parts, has_places)) parts = {routine};
    std::ranges::copy_if(parts, std::back_inserter(groups), has_places);
  }
  return groups;
}

void Targets::add(std::size_t kind, std::vector<SiteGroup> groups, std::optional<std::size_t> whole,
                  int divisions) {
  const std::size_t target = targets_.size();
  const auto gain = [&](const SiteGroup& sites) { return prospect_of(kinds_[kind], sites).most(); };
  targets_.push_back({kind, joined(groups)});
  prospects_.push_back(prospect_of(kinds_[kind], targets_.back().sites));
  wholes_.push_back(whole);
  if (divisions == most_divisions) return;
  if (groups.size() == 1) groups = call_sites_.divide(groups.front(), sites_of(kinds_[kind]));
  if (groups.size() < 2) return;
  std::ranges::stable_sort(groups, std::greater(), gain);
  auto middle = groups.begin() + 1;
  for (double first = gain(groups.front());
       middle + 1 != groups.end() && 2 * first < prospects_[target].most(); ++middle) {
    first += gain(*middle);
  }
  add(kind, {groups.begin(), middle}, target, divisions + 1);
  add(kind, {middle, groups.end()}, target, divisions + 1);
}

std::map<std::size_t, int> Targets::power_by_site(std::size_t kind, const Powers& powers) const {
  std::map<std::size_t, int> found;
  for (std::size_t i = 0; i < targets_.size(); ++i) {
    const std::optional<int> power = powers.at(i);
    if (targets_[i].kind != kind || !power) continue;
    for (const std::size_t site : targets_[i].sites) found[site] = *power;
  }
  return found;
}

/// One for each place, so that a run's report tells which of them it reached.
std::vector<Site> Targets::sites_with(std::size_t kind, const Powers& powers) const {
  std::map<std::pair<int, Element>, SiteGroup, std::greater<>> alike;
  for (const auto& [site, power] : power_by_site(kind, powers)) {
    alike[{power, bytes_as_[site]}].push_back(site);
  }
  std::vector<Site> sites;
  for (auto& [keys, group] : alike) {
    std::ranges::stable_sort(group, std::greater(),
                             [&](std::size_t site) { return kinds_[kind].sites.at(site).bytes; });
    // The groups that it joins each have places, so it has too.
    const std::vector<Place> places = call_sites_.places(group, sites_of(kinds_[kind])).value();
    for (const Place& place : places) {
      Site& site = sites.emplace_back();
      site.called_from = {place};
      site.range_error = power_of_ten(keys.first);
      site.bytes_as = keys.second;
    }
  }
  return sites;
}

std::vector<Rule> Targets::rules_with(std::size_t kind, const Powers& powers) const {
  std::optional<int> loosest;
  for (std::size_t i = 0; i < targets_.size(); ++i) {
    if (targets_[i].kind == kind) loosest = std::max(loosest, powers.at(i));
  }
  std::vector<Rule> rules = rules_for_bound(kinds_[kind], loosest);
  if (!loosest) return rules;
  const std::vector<Site> sites = sites_with(kind, powers);
  for (Rule& rule : rules) {
    rule.sites = sites;
    if (sites.empty()) rule.range_error = power_of_ten(*loosest);
  }
  return rules;
}

std::vector<Rule> Targets::rules_with(const Powers& powers) const {
  std::vector<Rule> rules;
  for (std::size_t kind = 0; kind < kinds_.size(); ++kind) {
    for (Rule& rule : rules_with(kind, powers)) rules.push_back(std::move(rule));
  }
  return rules;
}

Targets::Tried Targets::tried_in(const Report& report, const Powers& powers) const {
  Tried tried;
  for (std::size_t kind = 0; kind < kinds_.size(); ++kind) {
    std::vector<Rule> rules = rules_with(kind, powers);
    if (rules.empty()) continue;
    // A kind's rules have the same sites, and a larger input moves calls from one to another.
    std::vector<RuleSiteReport> in_any_rule(rules.front().sites.size());
    for (const Rule& rule : rules) {
      for (std::size_t i = 0; const RuleSiteReport& site : reached_by(rule, report)) {
        in_any_rule[i].rank_calls += site.rank_calls;
        in_any_rule[i++].bounded_calls += site.bounded_calls;
      }
    }
    std::vector<Place> untried;
    for (Rule& rule : rules) untried = drop_sites_that_rounded_nothing(rule, in_any_rule);
    std::ranges::move(untried, std::back_inserter(tried.places_left_out));
    std::ranges::move(rules, std::back_inserter(tried.rules));
  }
  return tried;
}

bool Targets::had_bound(const Trial& trial, const Report& report) const {
  const double bound = power_of_ten(trial.powers.at(trial.target).value());
  return std::ranges::any_of(rules_with(kind_of(trial.target), trial.powers), [&](Rule rule) {
    drop_untried_sites(rule, report);
    return std::ranges::count(rule.sites, bound, &Site::range_error) > 0 ||
           (rule.states_bound() && calibrate::had_bound(rule, report));
  });
}

std::string Targets::bounds_text(const Powers& powers) const {
  constexpr std::size_t most_names = 2;
  std::vector<std::string> bounds;
  for (std::size_t kind = 0; kind < kinds_.size(); ++kind) {
    const std::vector<Rule> rules = rules_with(kind, powers);
    if (rules.empty()) continue;
    const std::string on = " on " + kinds_[kind].name;
    if (const auto bound = rules.front().range_error) bounds.push_back(power_text(*bound) + on);
    std::map<double, std::vector<Place>, std::greater<>> places;
    for (const Site& site : rules.front().sites) {
      places[site.range_error.value()].push_back(site.called_from.front());
    }
    for (const auto& [bound, its] : places) {
      const bool lacks_names = its.size() > 1 && its.front().offset;
      bounds.push_back(fmt::format(
          "{}{} from {}", power_text(bound), on,
          lacks_names ? fmt::format("{} places", its.size()) : some_names(its, most_names)));
    }
  }
  return bounds.empty() ? "lossless" : fmt::format("{}", fmt::join(bounds, ", "));
}

std::vector<std::string> Targets::notes(const Powers& powers) const {
  constexpr std::size_t most_names = 6;
  std::vector<std::string> sentences;
  for (std::size_t i = 0; i < kinds_.size(); ++i) {
    const Kind& kind = kinds_[i];
    const std::map<std::size_t, int> bounded = power_by_site(i, powers);
    if (bounded.empty()) continue;
    std::map<Element, std::vector<Place>> guessed;
    for (const Site& site : sites_with(i, powers)) {
      if (is_floating(site.bytes_as)) guessed[site.bytes_as].push_back(site.called_from.front());
    }
    for (const auto& [reals, places] : guessed) {
      sentences.push_back(
          fmt::format("It is guessed from samples that the bytes from {} are {}. Only the runs "
                      "test that guess.",
                      some_names(places, most_names), is_single(reals) ? "floats" : "doubles"));
    }
    double bytes = 0;
    double lossless_bytes = 0;
    std::vector<Place> lossless;
    for (const auto& [site, facts] : kind.sites) {
      bytes += facts.bytes;
      const std::optional<CallSites::Routine> routine = call_sites_.routine_of(site);
      if (bounded.contains(site) || facts.bytes == 0) continue;
      lossless_bytes += facts.bytes;
      if (routine) lossless.push_back(routine->place);
    }
    if (lossless.empty()) continue;
    sentences.push_back(fmt::format("Left lossless: {:.2g}% of the bytes of {}, in calls from {}.",
                                    100 * lossless_bytes / bytes, kind.name,
                                    some_names(lossless, most_names)));
  }
  return sentences;
}

bool had_bound(const Rule& rule, const Report& report) {
  const auto rounded = [](const RuleSiteReport& site) { return site.bounded_calls > 0; };
  return std::ranges::any_of(reached_by(rule, report), rounded) ||
         std::ranges::any_of(report.rows, [&](const RowReport& row) {
           return rule.states_bound() && row.rule == name_in_report(rule) &&
                  Bound{row.abs_error, row.rel_error, row.range_error}.allows_loss();
         });
}

std::vector<Place> drop_untried_sites(Rule& rule, const Report& report) {
  return drop_sites_that_rounded_nothing(rule, reached_by(rule, report));
}

}  // namespace venturi::calibrate
