// The rules that follow the user's. What none of them matches goes to native MPI.
#pragma once

#include <string>

namespace venturi {

/// As TOML. `bounded`: with the lower thresholds from which calls gain under a bound.
std::string built_in_policy(bool bounded);

}  // namespace venturi
