// The one symbol that a back end exports, through which the loader finds all the others.
#include <mpi.h>

#include <atomic>
#include <string_view>

#include "shim/collectives.h"
#include "shim/entry/fortran.h"
#include "shim/entry/table.h"
#include "shim/freeing.h"
#include "shim/runtime.h"

namespace venturi {
namespace {

/// Runs after every form of MPI_Init, also one that failed or that another form had called.
void start_if_initialised() noexcept {
  static std::atomic_flag started;
  int initialised = 0;
  PMPI_Initialized(&initialised);
  if (initialised != 0 && !started.test_and_set()) start();
}

int free_from_c(int (*next)(MPI_Comm*), MPI_Comm* comm) {
  const Freeing freeing(comm == nullptr ? MPI_COMM_NULL : *comm);
  return next(comm);
}

void free_from_fortran(void (*next)(MPI_Fint*, MPI_Fint*), MPI_Fint* comm, MPI_Fint* error) {
  const Freeing freeing(PMPI_Comm_f2c(*comm));
  next(comm, error);
}

/// The signature of the MPI's own function picks the template's instance.
template <class Signature>
void* address(Signature* function) {
  return reinterpret_cast<void*>(function);
}

void* find_c_entry(std::string_view name) {
#define VENTURI_FIND(Name, lower, UPPER, arity) \
  if (name == "MPI_" #Name) return address<decltype(PMPI_##Name)>(lower);
  VENTURI_ENTRY_POINTS(VENTURI_FIND)
#undef VENTURI_FIND
#if MPI_VERSION >= 4
#define VENTURI_FIND(Name, lower, UPPER, arity) \
  if (name == "MPI_" #Name "_c") return address<decltype(PMPI_##Name##_c)>(lower);
  VENTURI_ENTRY_POINTS(VENTURI_FIND)
#undef VENTURI_FIND
#endif
  return nullptr;
}

}  // namespace
}  // namespace venturi

extern "C" [[gnu::visibility("default")]] void* venturi_backend(const char* symbol) {
  const std::string_view name = symbol;
  if (name == "control") return const_cast<venturi::Control*>(&venturi::control());
  if (name == "start") return venturi::address(venturi::start_if_initialised);
  if (name == "free_from_c") return venturi::address(venturi::free_from_c);
  if (name == "free_from_fortran") return venturi::address(venturi::free_from_fortran);
  return name.starts_with("MPI_") ? venturi::find_c_entry(name) : venturi::find_fortran_entry(name);
}
