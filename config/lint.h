// What is legal in a policy but probably not what its writer meant.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "config/policy.h"

namespace venturi {

/// About the last of `rules`, which are a policy file's from its first on.
std::vector<std::string> lint_last(std::span<const Rule> rules);

}  // namespace venturi
