// Calls in which a program may wait for other ranks or for files, and which are only timed.
#pragma once

#include <vector>

#include "shim/bindings/rebinding.h"

namespace venturi {

/// For observe mode alone. In any other, these calls never come to this library.
std::vector<Replacement> timed_calls();

}  // namespace venturi
