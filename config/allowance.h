// What one sender may lose in a call, given the place that it calls from. Unlike a route, this may
// differ between the ranks of one call.
#pragma once

#include <climits>
#include <compare>

#include "config/policy.h"

namespace venturi {

/// Of several, the least wins.
struct SiteMatch {
  static constexpr int none = INT_MAX;

  /// In `Rule::sites`.
  int site = none;
  /// The site has addresses in another build of the caller's module, so whether it is meant cannot
  /// be told.
  bool rebuilt = false;

  friend auto operator<=>(const SiteMatch&, const SiteMatch&) = default;
};

/// Whether the rule has addresses in the caller's module, but none for this build of it.
bool names_other_builds(const Rule& rule, const Caller& caller);

/// The first of the rule's sites that this one caller matches.
SiteMatch match_sites(const Rule& rule, const Caller& caller);

struct Allowance {
  static constexpr int no_site = -1;

  /// Where the place plays no part.
  static Allowance of(const Action& action) { return {action.bound, action.lossy_types}; }
  static Allowance of(const Rule& rule, SiteMatch match);

  Bound bound;
  LossyTypes lossy_types;
  Element bytes_as = Element::bytes;
  int site = no_site;
  bool rebuilt = false;
};

}  // namespace venturi
