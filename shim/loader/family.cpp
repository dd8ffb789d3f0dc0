#include "shim/loader/family.h"

#include <array>

#include "shim/loader/loaded_objects.h"
#include "shim/loader/symbols.h"

namespace venturi::loader {
namespace {

constexpr std::array families{
    Family{.backend = "mpich",
           .hallmark = "MPIR_Dup_fn",
           .in_place = -1,
           .root = -3,
           .cartesian = 2,
           .graph = 1,
           .distributed_graph = 3,
           .error_count = 2,
           .error_no_memory = 34,
           .error_unsupported = 44},
    Family{.backend = "openmpi",
           .hallmark = "ompi_mpi_comm_world",
           .in_place = 1,
           .root = -4,
           .cartesian = 1,
           .graph = 2,
           .distributed_graph = 3,
           .error_count = 2,
           .error_no_memory = 39,
           .error_unsupported = 52},
};

}  // namespace

const char* find_mpi() {
  // Some profilers define PMPI_Init too, but none this. Serial stubs have no PMPI at all.
  const void* in_mpi = find_anywhere("PMPI_Comm_rank");
  return in_mpi == nullptr ? nullptr : object_of(in_mpi).dli_fname;
}

// The hallmark must be in the MPI library itself. One that only depends on such a library, like an
// ABI translator, has handles of its own.
const Family* family_of(const char* mpi) {
  const Family* found = nullptr;
  for (const Family& family : families) {
    if (own_definition(mpi, family.hallmark) != nullptr) found = &family;
  }
  dlerror();
  return found;
}

}  // namespace venturi::loader
