// Times one case: native, Venturi and any further contenders take turns on the same buffers.
#pragma once

#include <optional>

#include "config/policy.h"
#include "shim/control.h"
#include "tools/bench/mpi/contender.h"
#include "tools/bench/mpi/job.h"
#include "tools/bench/result.h"

namespace venturi::bench {

struct Arena {
  const Job& job;
  const Control& control;
  std::optional<Contender> peer;
  std::uint64_t seed = 0;
  /// Native MPI also runs with the best of its own settings. Needs a ToolInterface.
  bool tunes_native = false;
};

/// `policy` is the one in force. All ranks get the same result, which says so if the case failed.
Result race(const Arena& arena, const Policy& policy, const Case& c, const Timing& timing);

}  // namespace venturi::bench
