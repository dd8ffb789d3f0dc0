// The entry points for nonblocking and persistent collectives.
#pragma once

#include <string_view>

namespace venturi {

/// Null for every name unless a rule has the key, or the mode is observe. The names are:
/// - "MPI_Iname" and "MPI_Name_init", both also with "_c", and for Fortran in lower case;
/// - "may_raise_thread_level", which is there if MPI_Init should ask for MPI_THREAD_MULTIPLE;
/// - those of nonblocking_requests.h and attribute_callbacks.h.
void* find_nonblocking_entry(std::string_view name);

}  // namespace venturi
