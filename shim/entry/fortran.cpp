#include "shim/entry/fortran.h"

#include <mpi.h>

#ifndef OPEN_MPI

// All three of MPICH's bindings translate their arguments and then call the C entry points.
void* venturi::find_fortran_entry(std::string_view /*name*/) { return nullptr; }

#else

// Open MPI's bindings call PMPI directly. All three pass the same things: a buffer by its address
// (the compiler copies a non-contiguous section), and all else as a pointer to INTEGERs, which is
// what an mpi_f08 handle holds.

#include <algorithm>
#include <string>
#include <type_traits>
#include <vector>

#include "shim/collectives.h"
#include "shim/entry/table.h"
#include "shim/loader/loaded_objects.h"

namespace venturi {
namespace {

/// A constant such as MPI_IN_PLACE, which Fortran knows by the address of a common block.
class Sentinel {
 public:
  /// A library that was loaded with RTLD_LOCAL may have its own copy of the block, so all count.
  /// Those loaded from now on bind to one of these, since the loader has made the MPI global.
  Sentinel(const std::string& lower, const std::string& upper) {
    for (const std::string& symbol : {lower, lower + "_", lower + "__", upper}) {
      find_definition(symbol.c_str(), [this](const void* copy) {
        if (!is(copy)) copies_.push_back(copy);
        return false;
      });
    }
    dlerror();
  }

  bool is(const void* buffer) const {
    return std::find(copies_.begin(), copies_.end(), buffer) != copies_.end();
  }

 private:
  std::vector<const void*> copies_;
};

void* c_buffer(void* buffer) {
  // Never destroyed: exit handlers may still call collectives.
  static const auto* const in_place = new Sentinel("mpi_fortran_in_place", "MPI_FORTRAN_IN_PLACE");
  static const auto* const bottom = new Sentinel("mpi_fortran_bottom", "MPI_FORTRAN_BOTTOM");
  if (in_place->is(buffer)) return MPI_IN_PLACE;
  return bottom->is(buffer) ? MPI_BOTTOM : buffer;
}

template <class C>
C c_argument(void* argument) {
  const auto* integers = static_cast<const int*>(argument);
  if constexpr (std::is_same_v<C, int>) {
    return *integers;
  } else if constexpr (std::is_same_v<C, const int*>) {
    return integers;
  } else if constexpr (std::is_same_v<C, MPI_Datatype>) {
    return PMPI_Type_f2c(*integers);
  } else if constexpr (std::is_same_v<C, MPI_Op>) {
    return PMPI_Op_f2c(*integers);
  } else if constexpr (std::is_same_v<C, MPI_Comm>) {
    return PMPI_Comm_f2c(*integers);
  } else {
    return c_buffer(argument);
  }
}

template <class>
using Reference = void*;

template <class Signature>
struct Binding;

template <class... C>
struct Binding<int(C...)> {
  template <int (*collective)(C...)>
  static void subroutine(Reference<C>... arguments, int* optional_error) noexcept {
    const int result = collective(c_argument<C>(arguments)...);
    if (optional_error != nullptr) *optional_error = result;
  }
};

/// Open MPI can be built for 8-byte INTEGERs, whose arrays the C collectives could not read.
bool integer_is_int() {
  int bytes = 0;
  PMPI_Type_size(MPI_INTEGER, &bytes);
  return bytes == sizeof(int);
}

void* find_subroutine(std::string_view name) {
#define VENTURI_FIND(Name, lower, UPPER, arity) \
  if (name == "mpi_" #lower)                    \
    return reinterpret_cast<void*>(&Binding<decltype(PMPI_##Name)>::subroutine<lower>);
  VENTURI_ENTRY_POINTS(VENTURI_FIND)
#undef VENTURI_FIND
  return nullptr;
}

}  // namespace

void* find_fortran_entry(std::string_view name) {
  void* subroutine = find_subroutine(name);
  return subroutine != nullptr && integer_is_int() ? subroutine : nullptr;
}

}  // namespace venturi

#endif
