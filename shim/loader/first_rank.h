// Picks the rank that speaks for the job where MPI cannot be asked.
#pragma once

#include <cstdlib>
#include <cstring>
#include <initializer_list>

namespace venturi {

/// As far as the launcher tells. Slurm comes last: under mpiexec, its number is the node's.
inline bool is_first_rank() {
  for (const char* variable : {"PMIX_RANK", "PMI_RANK", "PMI_ID", "SLURM_PROCID"}) {
    if (const char* rank = std::getenv(variable)) return std::strcmp(rank, "0") == 0;
  }
  return true;
}

}  // namespace venturi
