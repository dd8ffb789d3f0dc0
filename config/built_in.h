// The rules that follow the user's. What none of them matches goes to native MPI.
#pragma once

#include <vector>

#include "config/policy.h"

namespace venturi {

/// `bounded`: with the lower thresholds from which calls gain under a bound. Without
/// `reproducible`, reductions have those too, since a race can hand them back to native MPI.
std::vector<Rule> built_in_rules(bool bounded, bool reproducible = true);

/// Below the usual threshold and down to this, a send gains only under a bound and on a slow link.
inline constexpr std::uint64_t smallest_gaining_send = 4096;

/// Takes sends and nothing else. It is in force only with VENTURI_POINT_TO_POINT.
Rule built_in_send_rule();

/// As the key `min_bytes` does.
inline void take_sends_from(std::uint64_t bytes, Rule& rule) {
  rule.match.bytes.min = rule.match.min_send_bytes = bytes;
}

}  // namespace venturi
