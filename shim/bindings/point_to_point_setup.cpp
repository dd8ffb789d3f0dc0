#include "shim/bindings/point_to_point_setup.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "shim/bindings/point_to_point.h"
#include "shim/bindings/requests.h"
#include "shim/bindings/waiting_calls.h"
#include "shim/comm/first_rank_where.h"
#include "shim/log.h"
#include "shim/progress/service.h"
#include "shim/requests/pending_messages.h"
#include "shim/sends/receive.h"

namespace venturi::p2p {
namespace {

/// Empty if all point-to-point calls of this process now come to us, else why they may not.
std::string take_over_calls(const Job& job) {
  check(PMPI_Comm_dup(job.comm(), &process.comm));
  process.rank = job.world().rank;
  int level = MPI_THREAD_SINGLE;
  check_raised(PMPI_Query_thread(&level));
  // The worker makes none of these calls.
  process.threaded = level == MPI_THREAD_MULTIPLE && !nonblocking::thread_level_is_ours();
  std::vector<Replacement> receiving;
  for (const auto some : {entry_points(), request_entry_points()}) {
    receiving.insert(receiving.end(), some.begin(), some.end());
  }
  std::string obstacle = rebind(receiving, waiting_calls());
  if (obstacle.empty()) note_requests_rebound();
  return obstacle;
}

/// Frames may travel only if every rank would recognise them.
bool agree_on_frames(std::string obstacle, const Job& job) {
  if (process.sends_no_frames)
    obstacle = "a session was opened first, and may have receives pending";
  if (obstacle.empty() && !Receive::reserve_memory()) obstacle = "memory is short";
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

std::uint64_t smallest_send_taken(const Router& router, const Job& job, int most_nodes) {
  const Range ranks{1, std::uint64_t(job.world().size)};
  const Range nodes{1, std::uint64_t(std::min(job.node_map()->nodes, most_nodes))};
  return std::min(router.floor(Form::send, {}, false, ranks, nodes),
                  router.floor(Form::send, {}, true, ranks, nodes));
}

}  // namespace

void configure(const Configuration& configuration, const Job& job, bool recording) {
  const Settings& settings = configuration.settings;
  const bool observes = settings.mode == Mode::observe;
  const std::uint64_t smallest =
      observes ? Router::never : smallest_send_taken(*configuration.router, job, 2);
  const bool wants_frames = smallest != Router::never;
  process.smallest_encoded = Router::never;
  process.recording = recording && (observes || takes(settings.policy, Form::send));
  process.observes = observes;
  if (!wants_frames && !process.recording) return;

  static const std::string obstacle = take_over_calls(job);
  if (observes && !obstacle.empty() && job.world().rank == 0) {
    say("only collectives are timed: " + obstacle);
  }
  if (!wants_frames) return;
  static const bool agreed = agree_on_frames(obstacle, job);
  static auto* const on_this_node = new std::vector<bool>;
  const std::vector<int>& nodes = job.node_map()->labels;
  on_this_node->clear();
  for (const int node : nodes) on_this_node->push_back(node == nodes[process.rank]);
  process.on_this_node = on_this_node;
  process.frames_within_nodes = smallest_send_taken(*configuration.router, job, 1) != Router::never;
  process.frames_allowed = agreed;
  if (agreed) process.smallest_encoded = std::max(smallest, shortest_frame + 1);
}

void stop_sending_frames() {
  if (process.sends_no_frames.exchange(true) || !process.frames_allowed || process.rank != 0)
    return;
  say("sends stay native from here on, since the program uses sessions or streams");
}

void finish() {
  process.smallest_encoded = Router::never;
  process.recording = false;
  if (!process.frames_allowed) return;
  // The program may take MPI_Finalize for the end of a receive that it does not wait for.
  PMPI_Barrier(process.comm);
  PendingMessages::poll();
  try {
    discard_announcements();
  } catch (const std::exception&) {
    // MPI may then complain of them, and that is all.
  }
}

}  // namespace venturi::p2p
