// Finds Fortran bindings whose collectives reach the MPI past this library.
#pragma once

#include <string>

namespace venturi {

/// The name of a loaded library with such bindings, or nothing. A rank that calls them would be
/// native while the others follow a schedule.
std::string find_unseen_fortran();

}  // namespace venturi
