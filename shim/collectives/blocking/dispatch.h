// The way of every call: resolved once, routed, and then native MPI or a schedule.
#pragma once

#include <optional>

#include "shim/collectives/transfer.h"
#include "config/report/statistics.h"

namespace venturi {

/// An MPI error code, or nothing if the caller is to make the native call. The only exceptions that
/// pass are those of the user's error handler.
[[gnu::hot]] std::optional<int> dispatch(const Arguments& arguments);

/// Observe mode samples the data of no smaller call.
inline constexpr std::uint64_t worth_sampling = 4096;

CallRecord record_of(const Call& call, Reason reason, int rule, const Outcome& outcome = {},
                     double largest_error = 0);

}  // namespace venturi
