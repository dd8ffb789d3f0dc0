#include "config/allowance.h"

#include <algorithm>
#include <cstddef>

namespace venturi {
namespace {

bool has_address_in_module(const Place& place, const Caller& caller) {
  return place.offset && place.names_module(caller.module);
}

}  // namespace

bool names_other_builds(const Rule& rule, const Caller& caller) {
  bool names_any = false;
  for (const Site& site : rule.sites) {
    for (const Place& place : site.called_from) {
      if (!has_address_in_module(place, caller)) continue;
      if (place.build_id == caller.build_id) return false;
      names_any = true;
    }
  }
  return names_any;
}

SiteMatch match_sites(const Rule& rule, const Caller& caller) {
  const bool rebuilt = names_other_builds(rule, caller);
  for (int index = 0; const Site& site : rule.sites) {
    if (site.matches(caller)) return {index};
    // The site may be one that keeps the rule's own bound from this very call.
    if (rebuilt && std::ranges::any_of(site.called_from, [&](const Place& place) {
          return has_address_in_module(place, caller);
        })) {
      return {index, true};
    }
    ++index;
  }
  return {};
}

Allowance Allowance::of(const Rule& rule, SiteMatch match) {
  const LossyTypes of_rule = rule.action.lossy_types;
  if (match.site == SiteMatch::none) return {rule.own_bound, of_rule};
  if (match.rebuilt) return {.rebuilt = true};
  const Site& site = rule.sites.at(std::size_t(match.site));
  return {site.bound,
          {of_rule.floats && site.lossy_types.floats, of_rule.doubles && site.lossy_types.doubles},
          site.bytes_as,
          match.site};
}

}  // namespace venturi
