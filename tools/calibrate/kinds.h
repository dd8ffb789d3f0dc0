// The kinds of call that carry an observed run's time, and the rules that give each its bound.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "config/policy.h"
#include "config/report/report.h"
#include "tools/calibrate/search.h"

namespace venturi::calibrate {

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
};

/// The most promising first. Unless `timed`, a kind is judged by the bytes that it would save.
std::vector<Kind> find_kinds(const Report& observed, bool timed);

/// Matches every call of the run's program and size.
Rule rule_for_job(const Report& observed);

/// Whether the rule gave its bound to any call in that run.
bool had_bound(const Rule& rule, const Report& report);

/// Whether any of the kind's calls in that run had a bound.
bool had_bound(const Kind& kind, const Report& report);

/// The rules that give the kinds these bounds.
std::vector<Rule> rules_with(std::span<const Kind> kinds, const Powers& powers);

/// Such as "1e-7 on alltoall, 1e-9 on send", or "lossless".
std::string bounds_text(std::span<const Kind> kinds, const Powers& powers);

}  // namespace venturi::calibrate
