// Native MPI's candidate settings, against the MPI itself. Runs as a single rank.
#include "tools/bench/mpi/native_settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

namespace venturi::bench {
namespace {

struct KnownWinner {
  Case call;
  std::string environment;
};

/// What beat the defaults on the testbed, in trials with each variable.
std::vector<KnownWinner> known_winners(bool open_mpi) {
  using enum Collective;
  if (!open_mpi) {
    return {{{bcast},
             "MPIR_CVAR_BCAST_INTRA_ALGORITHM=nb MPIR_CVAR_IBCAST_INTRA_ALGORITHM=tsp_ring "
             "MPIR_CVAR_IBCAST_RING_CHUNK_SIZE=131072"},
            {{alltoall}, "MPIR_CVAR_ALLTOALL_INTRA_ALGORITHM=scattered"}};
  }
  const std::string tuned = "OMPI_MCA_coll_tuned_use_dynamic_rules=1 OMPI_MCA_coll_tuned_";
  return {
      {{bcast}, tuned + "bcast_algorithm=3 OMPI_MCA_coll_tuned_bcast_algorithm_segmentsize=32768"},
      {{reduce},
       tuned + "reduce_algorithm=3 OMPI_MCA_coll_tuned_reduce_algorithm_segmentsize=32768"},
      {{allreduce}, tuned + "allreduce_algorithm=4"},
      {{allgather}, tuned + "allgather_algorithm=4"},
      {{alltoall}, tuned + "alltoall_algorithm=2"},
      {{.collective = allreduce, .form = Form::nonblocking},
       "OMPI_MCA_coll_libnbc_iallreduce_algorithm=3"}};
}

void demand(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error(what);
}

NativeSettings candidate_for(const KnownWinner& known) {
  for (const NativeSettings& candidate : native_candidates(known.call)) {
    if (fmt::format("{}", fmt::join(candidate.environment, " ")) == known.environment) {
      return candidate;
    }
  }
  throw std::runtime_error("not a candidate: " + known.environment);
}

bool is_in_force(const Assignment& assignment) {
  return assignment.variable.read() == assignment.value;
}

void check_candidates() {
  const ToolInterface tool_interface;
  const bool open_mpi = ControlVariable::find("coll_tuned_bcast_algorithm").has_value();
  for (const KnownWinner& known : known_winners(open_mpi)) {
    const std::vector<Assignment> assignments = candidate_for(known).assignments;
    {
      const ScopedAssignments scope(assignments);
      demand(scope.complete() && std::ranges::all_of(assignments, is_in_force),
             "not set: " + known.environment);
    }
    demand(std::ranges::none_of(assignments, is_in_force), "not restored: " + known.environment);
  }
  demand(!ControlVariable::find("no_such_variable"), "found a variable that does not exist");
  if (open_mpi) return;
  const KnownWinner preset{{.collective = Collective::allreduce, .form = Form::nonblocking},
                           "MPIR_CVAR_IALLREDUCE_INTRA_ALGORITHM=tsp_ring"};
  demand(is_in_force(candidate_for(preset).assignments.front()),
         "MPICH gives tsp_ring another number than its description does");
}

}  // namespace
}  // namespace venturi::bench

int main() {
  setenv("MPIR_CVAR_IALLREDUCE_INTRA_ALGORITHM", "tsp_ring", 1);
  venturi::bench::allow_native_settings();
  MPI_Init(nullptr, nullptr);
  int status = EXIT_SUCCESS;
  try {
    venturi::bench::check_candidates();
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    status = EXIT_FAILURE;
  }
  MPI_Finalize();
  return status;
}
