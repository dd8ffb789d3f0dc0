#pragma once

#include <string>

#include "config/report/report.h"

namespace venturi {

/// A lossless policy with a rule for each collective that the observed run would have accelerated.
std::string starting_policy(const Report& report);

}  // namespace venturi
