// Lets a Fortran program ask how many of its calls the library has run.
#include "shim/control.h"

extern "C" [[gnu::visibility("default")]] int accelerated_calls() {
  return static_cast<int>(venturi::find_control()->traffic().accelerated_calls);
}
