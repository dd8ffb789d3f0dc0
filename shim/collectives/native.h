// Any intercepted call, through PMPI.
#pragma once

#include "shim/collectives/arguments.h"

namespace venturi {

/// The MPI's own functions for a collective: `plain`, and `large` where its headers have that.
template <Collective>
struct Native;

#if MPI_VERSION >= 4
// A library with MPICH's ABI may be older than our headers. The loader then calls the plain forms.
#define VENTURI_PRAGMA(text) _Pragma(#text)
#define VENTURI_WEAK(lower, Name, ...) VENTURI_PRAGMA(weak PMPI_##Name##_c)
VENTURI_COLLECTIVES(VENTURI_WEAK)
#undef VENTURI_WEAK
#undef VENTURI_PRAGMA
#define VENTURI_LARGE_FORM(Name) \
  static auto large() { return &PMPI_##Name##_c; }
#else
#define VENTURI_LARGE_FORM(Name)
#endif

#define VENTURI_NATIVE(lower, Name, ...)         \
  template <>                                    \
  struct Native<Collective::lower> {             \
    static auto plain() { return &PMPI_##Name; } \
    VENTURI_LARGE_FORM(Name)                     \
  };
VENTURI_COLLECTIVES(VENTURI_NATIVE)
#undef VENTURI_NATIVE
#undef VENTURI_LARGE_FORM

int call_native(const Arguments& arguments);

}  // namespace venturi
