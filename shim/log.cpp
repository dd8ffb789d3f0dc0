#include "shim/log.h"

#include <mpi.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <string>
#include <thread>

namespace venturi {

int job_rank() {
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

void write_lines(std::string_view lines) {
  while (!lines.empty()) {
    const ssize_t written = write(STDERR_FILENO, lines.data(), lines.size());
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return;
    lines.remove_prefix(written);
  }
}

void say(std::string_view message) { write_lines("venturi: " + std::string(message) + "\n"); }

void stop_job(std::string_view message) {
  using namespace std::chrono_literals;
  if (!message.empty()) say(message);
  // Launchers drop output that is still on its way when a job aborts.
  std::this_thread::sleep_for(message.empty() ? 4s : 100ms);
  PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace venturi
