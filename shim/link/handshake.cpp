#include "shim/link/handshake.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <limits>
#include <sstream>
#include <thread>
#include <vector>

#include "shim/errors.h"
#include "shim/log.h"

namespace venturi {
namespace {

using namespace std::chrono_literals;

bool hint_and_go_on() {
  static std::atomic_flag hinted;
  // Enough ranks to include one that has the library, and few enough to read.
  const auto rank = static_cast<unsigned>(job_rank());
  if ((rank < 4 || std::has_single_bit(rank)) && !hinted.test_and_set()) {
    say(fmt::format(
        "rank {} is still waiting for the other ranks at a communicator's first collective. Unless "
        "they are merely late, some rank was started without libventuri.so: preload it on all.",
        rank));
  }
  return true;
}

/// FNV-1a, cut so that it can be negated.
std::int64_t fingerprint(const std::string& text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return static_cast<std::int64_t>(hash >> 2);
}

struct Version {
  std::int64_t first_rank;
  std::string text;
};

/// Gives all ranks the text of those that `hold` it, which is the same on each of them.
Version publish(MPI_Comm comm, bool inter, const std::string& text, bool hold) {
  constexpr std::int64_t nothing = std::numeric_limits<std::int64_t>::min();
  std::array<std::int64_t, 2> facts{nothing, nothing};
  if (hold) facts = {static_cast<std::int64_t>(text.size()), -job_rank()};
  agree_on_maximum(comm, inter, facts);

  std::vector<std::int64_t> words(facts[0] / sizeof(std::int64_t) + 1, nothing);
  if (hold) std::memcpy(words.data(), text.data(), text.size());
  agree_on_maximum(comm, inter, words);
  return {-facts[1], std::string(reinterpret_cast<const char*>(words.data()), facts[0])};
}

[[noreturn]] void stop_over_difference(MPI_Comm comm, Version a, Version b) {
  if (a.first_rank > b.first_rank) std::swap(a, b);
  std::istringstream lines_a(a.text);
  std::istringstream lines_b(b.text);
  std::string line_a;
  std::string line_b;
  while (line_a == line_b && (lines_a || lines_b)) {
    if (!std::getline(lines_a, line_a)) line_a = "nothing more";
    if (!std::getline(lines_b, line_b)) line_b = "nothing more";
  }
  stop_job(comm, job_rank() == a.first_rank ? Speaker::this_rank : Speaker::another_rank,
           fmt::format("the ranks' settings differ: rank {} has `{}` where rank {} has `{}`. Give "
                       "all ranks the same library, policy file and VENTURI_ variables.",
                       a.first_rank, line_a, b.first_rank, line_b));
}

}  // namespace

bool wait_politely(MPI_Request& request, std::chrono::seconds patience,
                   const std::function<bool()>& go_on) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (true) {
    int done = 0;
    check_raised(PMPI_Test(&request, &done, MPI_STATUS_IGNORE));
    if (done != 0) return true;
    if (std::chrono::steady_clock::now() < deadline) {
      std::this_thread::yield();
    } else if (go_on()) {
      std::this_thread::sleep_for(50us);
    } else {
      return false;
    }
  }
}

void agree_on_maximum(MPI_Comm comm, bool inter, std::span<std::int64_t> values) {
  // A group hears only the other's maximum; in a second round that comes back with its own.
  std::vector<std::int64_t> heard(values.size());
  for (int round = 0; round < (inter ? 2 : 1); ++round) {
    MPI_Request request = MPI_REQUEST_NULL;
    check_raised(PMPI_Iallreduce(values.data(), heard.data(), static_cast<int>(values.size()),
                                 MPI_INT64_T, MPI_MAX, comm, &request));
    wait_politely(request, 20s, hint_and_go_on);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::max(values[i], heard[i]);
  }
}

bool all_agree(MPI_Comm comm, bool inter, bool mine) {
  std::int64_t objection = mine ? 0 : 1;
  agree_on_maximum(comm, inter, {&objection, 1});
  return objection == 0;
}

Greeting shake_hands(MPI_Comm comm, bool inter, const std::string& settings, bool counting) {
  const std::int64_t mine = fingerprint(settings);
  utsname machine{};
  uname(&machine);
  const std::int64_t host = fingerprint(machine.nodename);
  std::array<std::int64_t, 5> values{mine, -mine, counting ? 0 : 1, host, -host};
  agree_on_maximum(comm, inter, values);
  if (values[0] != -values[1]) {
    Version highest = publish(comm, inter, settings, mine == values[0]);
    stop_over_difference(comm, std::move(highest),
                         publish(comm, inter, settings, mine == -values[1]));
  }
  return {values[2] == 0, values[3] == -values[4]};
}

}  // namespace venturi
