// The settings of Open MPI and MPICH that an expert would try for a call.
#pragma once

#include <string>
#include <vector>

#include "tools/bench/case.h"
#include "tools/bench/mpi/control_variables.h"

namespace venturi::bench {

/// One algorithm of MPI's, perhaps with a segment size.
struct NativeSettings {
  /// Must hold both while the communicator is made and during its calls.
  std::vector<Assignment> assignments;
  /// What gives any program the same, each as NAME=VALUE.
  std::vector<std::string> environment;
};

/// Must come before MPI_Init, or Open MPI ignores the settings. By itself it changes no algorithm.
void allow_native_settings();

/// Empty if this MPI offers no choice for the call. Needs a ToolInterface.
std::vector<NativeSettings> native_candidates(const Case& c);

}  // namespace venturi::bench
