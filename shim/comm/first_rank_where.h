// Lets the ranks agree on whether any has an obstacle, and on the one that is to say so.
#pragma once

#include <climits>
#include <optional>

#include "shim/errors.h"
#include "shim/log.h"

namespace venturi {

/// Collective on a communicator of the whole job. The lowest rank on which `holds`, if any.
inline std::optional<int> first_rank_where(bool holds, MPI_Comm comm) {
  int first = holds ? job_rank() : INT_MAX;
  check(PMPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm));
  return first != INT_MAX ? std::optional(first) : std::nullopt;
}

}  // namespace venturi
