#include "shim/comm/handshake.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <chrono>
#include <climits>
#include <sstream>
#include <thread>

#include "shim/errors.h"
#include "shim/log.h"

namespace venturi {
namespace {

using namespace std::chrono_literals;

/// FNV-1a, cut so that it can be negated.
std::int64_t fingerprint(const std::string& text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return static_cast<std::int64_t>(hash >> 2);
}

bool completes(MPI_Request& request) {
  int done = 0;
  check_raised(PMPI_Test(&request, &done, MPI_STATUS_IGNORE));
  return done != 0;
}

void wait_for_all_ranks(MPI_Request& request) {
  const auto deadline = std::chrono::steady_clock::now() + 20s;
  while (std::chrono::steady_clock::now() < deadline) {
    if (completes(request)) return;
    std::this_thread::yield();
  }
  // Enough ranks to include one that has the library, and few enough to read.
  if (const auto rank = unsigned(job_rank()); rank < 4 || std::has_single_bit(rank)) {
    say(fmt::format(
        "rank {} is still waiting for the other ranks in MPI_Init. Probably some rank was started "
        "without libventuri.so, or with VENTURI_MODE=off: give all ranks the same.",
        rank));
  }
  while (!completes(request)) std::this_thread::sleep_for(50us);
}

std::string describe_difference(const std::string& first, const std::string& own) {
  if (first == own) return {};
  std::istringstream first_lines(first);
  std::istringstream own_lines(own);
  std::string first_line;
  std::string own_line;
  while (first_line == own_line && (first_lines || own_lines)) {
    if (!std::getline(first_lines, first_line)) first_line = "nothing more";
    if (!std::getline(own_lines, own_line)) own_line = "nothing more";
  }
  return fmt::format(
      "the ranks' settings differ: rank 0 has `{}` where rank {} has `{}`. Give all ranks the same "
      "library, policy file and VENTURI_ variables.",
      first_line, job_rank(), own_line);
}

}  // namespace

std::string text_of_rank_0(std::string text) {
  int length = static_cast<int>(text.size());
  check_raised(PMPI_Bcast(&length, 1, MPI_INT, 0, MPI_COMM_WORLD));
  text.resize(length);
  if (length == 0) return text;
  check_raised(PMPI_Bcast(text.data(), length, MPI_CHAR, 0, MPI_COMM_WORLD));
  return text;
}

std::optional<std::string> compare_settings(const std::string& settings, const std::string& problem,
                                            const std::optional<std::string>& name) {
  const std::int64_t named = fingerprint(name.value_or(""));
  std::array<std::int64_t, 5> largest{fingerprint(settings), -fingerprint(settings),
                                      problem.empty() ? 0 : 1, named, -named};
  // Nonblocking, so that a rank without the library cannot take it for a collective of its own.
  MPI_Request request = MPI_REQUEST_NULL;
  check_raised(PMPI_Iallreduce(MPI_IN_PLACE, largest.data(), largest.size(), MPI_INT64_T, MPI_MAX,
                               MPI_COMM_WORLD, &request));
  wait_for_all_ranks(request);
  const bool any_problem = largest[2] != 0;
  if (!any_problem && largest[0] == -largest[1]) {
    return largest[3] == -largest[4] ? name : std::nullopt;
  }

  const std::string complaint =
      any_problem ? problem : describe_difference(text_of_rank_0(settings), settings);
  int speaker = complaint.empty() ? INT_MAX : job_rank();
  check_raised(PMPI_Allreduce(MPI_IN_PLACE, &speaker, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD));
  stop_job(speaker == job_rank() ? complaint : "");
}

}  // namespace venturi
