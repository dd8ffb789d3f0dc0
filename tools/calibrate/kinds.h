// The kinds of call that carry an observed run's time, what a bound would save on each, and their
// rules.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/policy.h"
#include "config/report/report.h"
#include "tools/calibrate/search.h"

namespace venturi::calibrate {

/// A kind's calls from one stack.
struct KindSite {
  Prospect prospect;
  /// Of the calls that a rule would take.
  double bytes = 0;
  double mean_bytes = 0;
  /// Its data is declared as bytes, and they look like these reals, if any.
  bool has_bytes = false;
  Element reals_in_bytes = Element::bytes;
};

/// All sends, or one collective in all its forms.
struct Kind {
  std::string name;
  /// With no bound, and the thresholds of a bounded run.
  std::vector<Rule> rules;
  /// Its calls gain losslessly too, but only a rule's key lets Venturi take them.
  bool needs_lossless_rule = false;
  bool has_floating_data = false;
  /// Of the run's time; of the bytes sent if the run was not timed.
  double share = 0;
  Prospect prospect;
  /// By a bound's power, where sends below the usual threshold gain enough under it.
  std::map<int, std::uint64_t> smallest_send;
  /// By index in `Report::sites`: all that may hold reals, small calls too. Empty if the calls
  /// cannot be told apart, as in a script.
  std::map<std::size_t, KindSite> sites;
};

/// The most promising first. Unless `timed`, a kind is judged by the bytes that it would save.
std::vector<Kind> find_kinds(const Report& observed, bool timed);

/// Matches every call of the run's program and size.
Rule rule_for_job(const Report& observed);

/// The kind's rules, as they should be if its loosest bound has this power. They lack that bound.
std::vector<Rule> rules_for_bound(const Kind& kind, std::optional<int> power);

}  // namespace venturi::calibrate
