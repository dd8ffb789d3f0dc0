// Loads the back end that was built for the program's MPI.
#pragma once

namespace venturi::loader {

/// The back end's function for `name`, or null if it has none or there is no back end to use.
void* find_in_backend(const char* name);

}  // namespace venturi::loader
