// The policy file's TOML.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "config/calibration.h"
#include "config/policy.h"

namespace venturi {

inline constexpr int policy_version = 1;
inline constexpr std::size_t max_policy_bytes = std::size_t{1} << 20;
/// Every call walks the rules.
inline constexpr std::size_t max_rules = 1000;
/// In the sites of one rule. Each new caller is compared with all of them.
inline constexpr std::size_t max_places = 1000;

/// toml++ recurses once for each part of a dotted key.
inline constexpr std::size_t most_dots_in_a_line = 100;

/// A part of a file's text.
struct Excerpt {
  std::size_t start = 0;
  std::size_t size = 0;
};

/// Where a rule stands, for an edit that leaves the rest of the file alone.
struct RuleSource {
  /// From its header to the end of its last value, which may be a site's.
  Excerpt table;
  /// The value alone.
  Excerpt job_ranks;
};

/// As written.
struct PolicyDocument {
  std::vector<Rule> rules;
  /// One for each rule, unless they were skipped.
  std::vector<RuleSource> sources;
  std::vector<Calibration> calibrations;
};

enum class Sources : std::uint8_t { find, skip };

/// Throws a ConfigError that starts with "`origin`:line:column: ".
PolicyDocument parse_policy(std::string_view toml, std::string_view origin,
                            Sources sources = Sources::find);

inline std::vector<Rule> parse_rules(std::string_view toml, std::string_view origin) {
  return parse_policy(toml, origin, Sources::skip).rules;
}

}  // namespace venturi
