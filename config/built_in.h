// The rules that follow the user's. What none of them matches goes to native MPI.
#pragma once

#include <vector>

#include "config/policy.h"

namespace venturi {

/// `bounded`: with the lower thresholds from which calls gain under a bound. Without
/// `reproducible`, reductions have those too, since a race can hand them back to native MPI.
std::vector<Rule> built_in_rules(bool bounded, bool reproducible = true);

/// Takes sends and nothing else. It is in force only with VENTURI_POINT_TO_POINT.
Rule built_in_send_rule();

}  // namespace venturi
