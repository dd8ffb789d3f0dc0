// Any intercepted call, through PMPI.
#pragma once

#include <functional>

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

/// What a nonblocking or a persistent form takes beyond the arguments of the blocking one.
struct Initiation {
  bool persistent = false;
  MPI_Info info = MPI_INFO_NULL;
  MPI_Request* request = nullptr;
  /// Makes the user's own call natively, for a binding whose arguments would not live long enough.
  std::function<int()> native;
};

/// Whether the MPI has these forms. That may differ from what our headers declare.
bool has_native_start(Collective collective, bool large, bool persistent);

int start_native(const Arguments& arguments, const Initiation& initiation);

}  // namespace venturi
