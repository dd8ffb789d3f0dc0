// The policy file's TOML.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "config/policy.h"

namespace venturi {

inline constexpr int policy_version = 1;
inline constexpr std::size_t max_policy_bytes = std::size_t{1} << 20;
/// Every call walks the rules.
inline constexpr std::size_t max_rules = 1000;

/// The rules as written. Throws a ConfigError that starts with "`origin`:line:column: ".
std::vector<Rule> parse_rules(std::string_view toml, std::string_view origin);

}  // namespace venturi
