#include "shim/bindings/fortran.h"

#include <mpi.h>

#ifndef OPEN_MPI

// All three of MPICH's bindings translate their arguments and then call the C entry points.
void* venturi::find_fortran_entry(std::string_view /*name*/) { return nullptr; }

#else

// Open MPI's bindings call PMPI directly. All three pass the same things: a buffer by its address
// (the compiler copies a non-contiguous section), and all else as a pointer to INTEGERs, which is
// what an mpi_f08 handle holds.

#include "shim/bindings/c.h"
#include "shim/bindings/fortran_arguments.h"

namespace venturi {
namespace {

template <Collective collective, class Function = decltype(Native<collective>::plain())>
struct FortranBinding;

template <Collective collective, class... C>
struct FortranBinding<collective, int (*)(C...)> {
  static void subroutine(Reference<C>... arguments, int* optional_error) noexcept {
    const int result = guarded(
        MPI_COMM_WORLD, [&] { return call({arguments...}, std::index_sequence_for<C...>()); });
    if (optional_error != nullptr) *optional_error = result;
  }

 private:
  template <std::size_t... i>
  static int call(std::array<void*, sizeof...(C)> arguments, std::index_sequence<i...>) {
    constexpr const Signature& signature = traits(collective).signature;
    std::optional<TypeArrays> arrays = type_arrays<collective>(arguments);
    return CBinding<collective, Native<collective>::plain>::call(
        c_argument<signature[i], C>(arguments[i], arrays)...);
  }
};

void* find_subroutine(std::string_view name) {
#define VENTURI_FIND(lower, ...) \
  if (name == "mpi_" #lower)     \
    return reinterpret_cast<void*>(&FortranBinding<Collective::lower>::subroutine);
  VENTURI_COLLECTIVES(VENTURI_FIND)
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
