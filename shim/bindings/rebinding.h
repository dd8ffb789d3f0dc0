// Puts functions of ours in the place of the MPI library's own, for the whole process.
//
// Preloading catches only the callers that look a name up in the global scope. That is not enough
// where one missed call gives wrong data. So this changes the MPI library's entries in its loaded
// symbol table, and the addresses that have already been handed out, wherever they are kept. Both
// MPI_Name and PMPI_Name then lead here: from Fortran's bindings, from profilers, through library
// handles, and from plugins under RTLD_DEEPBIND, whenever they are loaded. Only the calls of the
// MPI library and of this back end still go to the MPI's own functions.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace venturi {

struct Replacement {
  /// It also stands for the name with a P in front. One that this MPI lacks stays undefined.
  std::string_view name;
  void* function;
  /// Receives the MPI's own function.
  void** original;
};

/// Once in a process. Empty if every caller is now known to reach the replacements, else why not.
/// A library that wraps one of `receiving` in a way that we cannot follow is such a cause.
std::string rebind(std::span<const Replacement> receiving, std::span<const Replacement> others);

}  // namespace venturi
