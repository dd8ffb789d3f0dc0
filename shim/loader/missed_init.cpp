#include "shim/loader/missed_init.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>

#include "shim/loader/environment.h"
#include "shim/loader/family.h"
#include "shim/loader/first_rank.h"
#include "shim/loader/symbols.h"

namespace venturi::loader {
namespace {

std::atomic<bool> init_arrived{false};

/// A forked child inherits an initialised MPI, but is no rank.
const pid_t loaded_in = getpid();

[[gnu::destructor]] void explain_missed_init() {
  if (init_arrived || is_off() || !wants_report_or_summary() || !is_first_rank()) return;
  if (getpid() != loaded_in || is_later_copy() || !mpi_was_initialised()) return;
  std::fputs(
      "venturi: there is no report or summary: the program initialised MPI, but not even MPI_Init "
      "arrived here. Preloading cannot reach calls made through a library handle, as Julia makes "
      "them, or under RTLD_DEEPBIND\n",
      stderr);
}

}  // namespace

void note_init_arrived() { init_arrived = true; }

}  // namespace venturi::loader
