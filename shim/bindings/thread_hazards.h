// What would break in a program if we raised its thread level and started the worker. The level is
// fixed in MPI_Init, so this goes by the functions that the loaded objects import.
#pragma once

#include <string>

namespace venturi {

/// Empty if there is none. It can be asked before MPI_Init.
std::string find_thread_hazard();

}  // namespace venturi
