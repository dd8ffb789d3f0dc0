// The rules that follow the user's. What none of them matches goes to native MPI.
#pragma once

#include <string>

namespace venturi {

/// As TOML. `bounded`: the variables give these rules a bound, with which smaller sums gain too.
std::string built_in_policy(bool bounded);

}  // namespace venturi
