// The keys of a rule: one table for the policy file, the variables, the flags and the listings.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "config/policy.h"

namespace venturi {

struct Key {
  std::string_view name;
  /// What its value is, such as "SIZE". See `is_list`.
  std::string_view kind;
  std::string_view meaning;
  /// Throws ConfigError with the cause. Never loosens a bound that the rule has.
  void (*set)(Rule& rule, std::string_view text);
  /// The value as TOML, the same for every spelling; empty where it is the default.
  std::string (*show)(const Rule& rule);
};

constexpr bool is_list(std::string_view kind) { return kind == "NAMES" || kind == "COUNTS"; }

std::span<const Key> rule_keys();

/// Null if there is none of that name.
const Key* find_key(std::string_view name);

/// The form that a name such as "send", "MPI_Iallreduce" or "bcast_init" stands for, and for a
/// collective the name of its blocking form. The name may still be unknown.
std::pair<Form, std::string> split_form(std::string_view name);

/// A rule that states nothing: it matches every call and leaves all choices to `auto`.
Rule open_rule();

/// Such as "min_bytes is above max_bytes"; empty if each range holds something.
std::string range_problem(const Match& match);

/// The `[[rule]]` table that reads back as this rule.
std::string to_toml(const Rule& rule);

/// The keys that the rule states, on one line.
std::string describe(const Rule& rule);

}  // namespace venturi
