#include "shim/sites/site_finder.h"

#include <algorithm>
#include <functional>

#include "shim/bindings/elf_object.h"

namespace venturi {
namespace {

bool any_place(const Policy& policy, const std::function<bool(const Place&)>& holds) {
  return std::ranges::any_of(policy.rules, [&](const Rule& rule) {
    return std::ranges::any_of(
        rule.sites, [&](const Site& site) { return std::ranges::any_of(site.called_from, holds); });
  });
}

}  // namespace

SiteFinder::SiteFinder(const Policy& policy)
    : policy_(policy), walker_(std::bind_front(&SiteFinder::match_each_rule, this)) {}

Allowance SiteFinder::find(std::size_t rule) {
  SiteMatch first;
  walker_.walk([&](std::size_t, const std::vector<SiteMatch>& matches) {
    first = std::min(first, matches[rule]);
    // An outer caller may still match an earlier site.
    return first != SiteMatch{0};
  });
  return Allowance::of(policy_.rules[rule], first);
}

std::vector<SiteMatch> SiteFinder::match_each_rule(Module& module, std::uintptr_t address) {
  std::vector<SiteMatch> matches(policy_.rules.size());
  const auto names_it = [&](const Place& place) { return place.names_module(module.name()); };
  if (!any_place(policy_, names_it)) return matches;

  Caller caller = module.caller_at(address);
  std::vector<std::string> symbols;
  if (any_place(policy_, [&](const Place& p) { return !p.symbol.empty() && names_it(p); })) {
    symbols = module.symbols_of(caller);
  }
  symbols.emplace_back();
  for (std::size_t rule = 0; rule < matches.size(); ++rule) {
    for (const std::string& symbol : symbols) {
      caller.symbol = symbol;
      matches[rule] = std::min(matches[rule], match_sites(policy_.rules[rule], caller));
    }
    if (!matches[rule].rebuilt) continue;
    const std::lock_guard lock(mutex_);
    rebuilt_ = module.name();
  }
  return matches;
}

std::optional<std::string> SiteFinder::rebuilt_module() {
  if (!any_place(policy_, [](const Place& place) { return place.offset.has_value(); })) return {};
  for (const ElfObject& object : ElfObject::all_loaded()) {
    Module module(object);
    // The hash that stands in for a build id takes time.
    if (!any_place(policy_,
                   [&](const Place& p) { return p.offset && p.names_module(module.name()); })) {
      continue;
    }
    const Caller anywhere{module.name(), module.build_id()};
    if (std::ranges::any_of(policy_.rules,
                            [&](const Rule& rule) { return names_other_builds(rule, anywhere); })) {
      return module.name();
    }
  }
  const std::lock_guard lock(mutex_);
  return rebuilt_;
}

}  // namespace venturi
