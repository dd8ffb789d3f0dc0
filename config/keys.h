// The keys of a rule: one table for the policy file, the variables, the flags and the listings.
#pragma once

#include <array>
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

inline constexpr std::array<std::string_view, 3> bound_keys{"abs_error", "rel_error",
                                                            "range_error"};
inline constexpr std::array<std::string_view, 6> site_keys{
    "called_from", "abs_error", "rel_error", "range_error", "lossy_types", "bytes_as"};

/// Like `Key::set`, for one of the `site_keys`. `called_from` adds one place each time.
void set_site_key(Site& site, std::string_view name, std::string_view text);

/// The form that a name such as "send", "MPI_Iallreduce" or "bcast_init" stands for, and for a
/// collective the name of its blocking form. The name may still be unknown.
std::pair<Form, std::string> split_form(std::string_view name);

/// A rule that states nothing: it matches every call and leaves all choices to `auto`.
Rule open_rule();

/// Such as "min_bytes is above max_bytes"; empty if each range holds something.
std::string range_problem(const Match& match);

/// The `[[rule]]` table that reads back as this rule, and then its sites' tables.
std::string to_toml(const Rule& rule);
std::string to_toml(const Site& site);

/// The keys that it states, on one line. A rule's sites are only counted.
std::string describe(const Rule& rule);
std::string describe(const Site& site);

}  // namespace venturi
