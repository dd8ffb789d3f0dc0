// The Control that this back end gives to benchmarks and tests.
#pragma once

#include "shim/control.h"

namespace venturi {

const Control& control() noexcept;

}  // namespace venturi
