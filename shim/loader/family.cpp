#include "shim/loader/family.h"

#include <atomic>

#include "shim/loader/loaded_objects.h"
#include "shim/loader/symbols.h"

namespace venturi::loader {
namespace {

constexpr Family mpich{.backend = "mpich",
                       .handles_are_pointers = false,
                       .in_place = -1,
                       .root = -3,
                       .cartesian = 2,
                       .graph = 1,
                       .distributed_graph = 3,
                       .thread_multiple = 3,
                       .error_count = 2,
                       .error_no_memory = 34,
                       .error_unsupported = 44};

constexpr Family open_mpi{.backend = "openmpi",
                          .handles_are_pointers = true,
                          .in_place = 1,
                          .root = -4,
                          .cartesian = 1,
                          .graph = 2,
                          .distributed_graph = 3,
                          .thread_multiple = 3,
                          .error_count = 2,
                          .error_no_memory = 39,
                          .error_unsupported = 52};

constexpr Family standard_abi{.backend = "abi",
                              .handles_are_pointers = true,
                              .in_place = 1,
                              .root = -4,
                              .cartesian = 211,
                              .graph = 212,
                              .distributed_graph = 213,
                              .thread_multiple = 4096,
                              .error_count = 2,
                              .error_no_memory = 39,
                              .error_unsupported = 55};

/// The first number that `query` gives, or -1 without it. MPI answers these before MPI_Init too.
int major_version(const char* mpi, const char* query) {
  int major = -1;
  int minor = -1;
  if (void* ask = own_definition(mpi, query)) {
    reinterpret_cast<int (*)(int*, int*)>(ask)(&major, &minor);
  }
  return major;
}

/// An ABI translator has handles of its own, and another MPI behind it.
bool is_translator(const char* mpi) {
  return find_definition(
             "PMPI_Comm_rank", [](const void*) { return true; }, mpi) != nullptr;
}

bool is_in_dependency(const char* mpi, const char* symbol) {
  void* library = dlopen(mpi, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return false;
  const bool found = dlsym(library, symbol) != nullptr;
  dlclose(library);
  return found;
}

const Family* identify(const char* mpi) {
  // A library with its maker's own ABI gives -1. Drafts from before MPI-5 had other constants.
  if (const int abi = major_version(mpi, "PMPI_Abi_get_version"); abi >= 0) {
    // Intel MPI 2021.17 gives these versions too, but has a draft's MPI_ERRORS_RETURN.
    const bool is_known = abi == 1 && major_version(mpi, "PMPI_Get_version") >= 5 &&
                          own_definition(mpi, "I_MPI_Check_image_status") == nullptr;
    return is_known && !is_translator(mpi) ? &standard_abi : nullptr;
  }
  // The family's mpi.h refers to these symbols, so every MPI with its ABI defines them.
  if (own_definition(mpi, "MPIR_Dup_fn") != nullptr) return &mpich;
  if (own_definition(mpi, "ompi_mpi_comm_world") != nullptr) return &open_mpi;
  // Open MPI 6 has it in libopen_mpi.so.
  return is_in_dependency(mpi, "ompi_mpi_comm_world") && !is_translator(mpi) ? &open_mpi : nullptr;
}

bool mpi_says(const char* query) {
  int flag = 0;
  if (void* ask = find_anywhere(query)) reinterpret_cast<int (*)(int*)>(ask)(&flag);
  return flag != 0;
}

}  // namespace

const char* find_mpi() {
  // Some profilers define PMPI_Init too, but none this. Serial stubs have no PMPI at all.
  const void* in_mpi = find_anywhere("PMPI_Comm_rank");
  return in_mpi == nullptr ? nullptr : object_of(in_mpi).dli_fname;
}

// MPI answers both at any time. MPICH 3.4 denies the first after MPI_Finalize.
bool mpi_was_initialised() { return mpi_says("PMPI_Initialized") || mpi_says("PMPI_Finalized"); }

const Family* family_of(const char* mpi) {
  const Family* family = identify(mpi);
  dlerror();
  return family;
}

const Family* family_of_loaded_mpi() {
  static std::atomic<const Family*> family;
  if (family.load() == nullptr) {
    if (const char* mpi = find_mpi()) family = family_of(mpi);
  }
  return family;
}

}  // namespace venturi::loader
