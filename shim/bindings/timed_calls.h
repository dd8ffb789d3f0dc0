// Calls in which a program may wait for other ranks or for files, and which are only timed.
#pragma once

#include <vector>

#include "shim/bindings/rebinding.h"
#include "shim/report/recorder.h"

namespace venturi {

/// Counts the time since `start` in the report.
void record_time(Activity activity, Recorder::Clock::time_point start) noexcept;

/// For observe mode alone. In any other, these calls never come to this library.
std::vector<Replacement> timed_calls();

}  // namespace venturi
