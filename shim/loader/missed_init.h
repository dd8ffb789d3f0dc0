// Explains at exit why a report is missing, where the program initialised MPI past this library.
#pragma once

namespace venturi::loader {

void note_init_arrived();

}  // namespace venturi::loader
