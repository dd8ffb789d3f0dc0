// The entry points for nonblocking and persistent collectives.
#pragma once

#include <string_view>

namespace venturi {

/// Null for every name unless a rule has the key, or the mode is observe. The names are:
/// - "MPI_Iname" and "MPI_Name_init", both also with "_c", and for Fortran in lower case;
/// - "threads", which is there if MPI_Init is to ask for MPI_THREAD_MULTIPLE;
/// - "before_wait", "after_start" and the like, which take the first arguments of that function.
void* find_nonblocking_entry(std::string_view name);

}  // namespace venturi
