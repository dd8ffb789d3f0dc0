// The rules that follow the user's. What none of them matches goes to native MPI.
#pragma once

#include <vector>

#include "config/policy.h"

namespace venturi {

/// `bounded`: with the lower thresholds from which calls gain under a bound.
std::vector<Rule> built_in_rules(bool bounded);

}  // namespace venturi
