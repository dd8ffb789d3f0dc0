#include "shim/bindings/point_to_point_setup.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "shim/bindings/point_to_point.h"
#include "shim/bindings/timed_calls.h"
#include "shim/comm/first_rank_where.h"
#include "shim/comm/link_speed.h"
#include "shim/log.h"
#include "shim/requests/freed_requests.h"

namespace venturi::p2p {
namespace {

/// Empty if all point-to-point calls of this process now come to us, else why they may not.
std::string take_over_calls(bool observes) {
  check_raised(PMPI_Comm_dup(MPI_COMM_SELF, &process.self));
  check_raised(PMPI_Comm_set_errhandler(process.self, MPI_ERRORS_RETURN));
  int level = MPI_THREAD_SINGLE;
  check_raised(PMPI_Query_thread(&level));
  process.threaded = level == MPI_THREAD_MULTIPLE;
  std::vector<Replacement> calls = observes ? timed_calls() : std::vector<Replacement>();
  calls.insert(calls.end(), entry_points().begin(), entry_points().end());
  return rebind(calls);
}

/// Frames may travel only if every rank would recognise them.
bool agree_on_frames(const std::string& obstacle, const Job& job) {
  const int rank = job.world().rank;
  const std::optional<int> speaker = first_rank_where(!obstacle.empty(), job.comm());
  if (speaker == rank) say(fmt::format("sends stay native: on rank {}, {}", rank, obstacle));
  if (speaker) return false;

  Mark& mark = process.mark;
  std::random_device source;
  for (std::uint64_t& word : mark) word = std::uniform_int_distribution<std::uint64_t>()(source);
  check(PMPI_Bcast(mark.data(), mark.size(), MPI_UINT64_T, 0, job.comm()));
  return true;
}

std::uint64_t smallest_send_taken(const Policy& policy, const Job& job) {
  const Range ranks{1, std::uint64_t(job.world().size)};
  const Range nodes{1, std::uint64_t(std::min(job.node_map()->nodes, 2))};
  return std::min(smallest_accelerated(policy, {}, false, ranks, nodes, Form::send),
                  smallest_accelerated(policy, {}, true, ranks, nodes, Form::send));
}

bool lets_timing_choose(const Settings& settings) {
  return settings.mode == Mode::on &&
         std::ranges::any_of(settings.policy.rules, [](const Rule& rule) {
           return !rule.is_native() && rule.match.forms.has(Form::send) &&
                  !rule.action.reproducible;
         });
}

}  // namespace

void configure(const Configuration& configuration, const Job& job, bool recording) {
  const Settings& settings = configuration.settings;
  const bool observes = settings.mode == Mode::observe;
  const std::uint64_t smallest = observes || settings.mode == Mode::off
                                     ? Configuration::never
                                     : smallest_send_taken(settings.policy, job);
  const bool wants_frames = smallest != Configuration::never;
  process.smallest_encoded = Configuration::never;
  process.recording = recording && (observes || takes(settings.policy, Form::send));
  if (!wants_frames && !process.recording) return;

  static const std::string obstacle = take_over_calls(observes);
  if (observes && !obstacle.empty() && job.world().rank == 0) {
    say("only collectives are timed: " + obstacle);
  }
  if (!wants_frames) return;
  static const bool agreed = agree_on_frames(obstacle, job);
  process.frames_allowed = agreed;
  process.mebibyte_time = agreed && lets_timing_choose(settings) ? measure_mebibyte_time(job)
                                                                 : std::chrono::nanoseconds();
  if (agreed) process.smallest_encoded = std::max(smallest, shortest_frame + 1);
}

void finish() {
  process.smallest_encoded = Configuration::never;
  process.recording = false;
  FreedRequests::drain();
}

}  // namespace venturi::p2p
