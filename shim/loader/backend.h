// Finds the program's MPI and the back end that was built for it.
#pragma once

namespace venturi::loader {

/// The back end's function for `name`, or null if it has none or there is no back end to use.
void* find_in_backend(const char* name);

/// The definition of `symbol` that the program would call without this library. Stops the process,
/// as the loader would, if there is none.
void* find_next(const char* symbol);

}  // namespace venturi::loader
