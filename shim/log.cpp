#include "shim/log.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <string>
#include <thread>

namespace venturi {
namespace {

std::atomic<int> rank_in_job = 0;

}  // namespace

int job_rank() { return rank_in_job; }
void set_job_rank(int rank) { rank_in_job = rank; }

void write_lines(std::string_view lines) {
  while (!lines.empty()) {
    const ssize_t written = write(STDERR_FILENO, lines.data(), lines.size());
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return;
    lines.remove_prefix(written);
  }
}

void say(std::string_view message) { write_lines("venturi: " + std::string(message) + "\n"); }

void stop_job(MPI_Comm comm, Speaker speaker, std::string_view message) {
  using namespace std::chrono_literals;
  if (speaker != Speaker::this_rank) std::this_thread::sleep_for(4s + job_rank() % 16 * 500ms);
  if (speaker != Speaker::another_rank) say(message);
  // Launchers drop output that is still on its way when a job aborts.
  std::this_thread::sleep_for(100ms);
  // MPICH ends the other ranks of a smaller communicator only when they next call it.
  int has_world = 0;
  PMPI_Initialized(&has_world);
  PMPI_Abort(has_world != 0 ? MPI_COMM_WORLD : comm, EXIT_FAILURE);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace venturi
