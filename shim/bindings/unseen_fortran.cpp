#include "shim/bindings/unseen_fortran.h"

#include <array>

#include "shim/bindings/elf_object.h"
#include "shim/bindings/fortran.h"
#include "shim/loader/loaded_objects.h"

namespace venturi {
namespace {

/// Forms of Bcast for which we have no entry point: those of Open MPI 6 that take array descriptors
/// or large counts, and MPICH's mpi_f08. Only an MPI defines the PMPI names, and no profiler.
constexpr std::array forms_never_taken{"pmpi_bcast_fts_", "pmpi_bcast_f08ts_", "pmpi_bcast_c_f08_",
                                       "pmpir_bcast_f08ts_"};

/// The library that defines `subroutine`, unless that calls the C entry point.
std::string library_that_bypasses(const char* subroutine) {
  const void* definition = find_definition(subroutine, [](const void*) { return true; });
  dlerror();
  if (definition == nullptr) return {};
  for (const ElfObject& object : ElfObject::all_loaded()) {
    if (!object.contains(definition)) continue;
    bool calls_c = false;
    object.for_each_slot([&](const ElfObject::Symbol& symbol, ElfObject::Address&) {
      calls_c = calls_c || object.name_of(symbol) == "MPI_Bcast";
    });
    if (!calls_c) return object.name();
  }
  return {};
}

}  // namespace

std::string find_unseen_fortran() {
  for (const char* subroutine : forms_never_taken) {
    if (std::string library = library_that_bypasses(subroutine); !library.empty()) return library;
  }
  return find_fortran_entry("mpi_bcast") == nullptr ? library_that_bypasses("pmpi_bcast_") : "";
}

}  // namespace venturi
