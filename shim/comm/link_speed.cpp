#include "shim/comm/link_speed.h"

#include <algorithm>
#include <vector>

#include "shim/transport/tag_space.h"

namespace venturi {
namespace {

using Clock = std::chrono::steady_clock;

/// There and back, that is half a mebibyte.
constexpr int message_bytes = 256 << 10;

std::chrono::nanoseconds fastest_round_trip(MPI_Comm comm, int peer, bool starts) {
  // No channel's message has this tag but from a rank to itself.
  constexpr int tag = TagSpace::copy_tag;
  std::vector<std::byte> message(message_bytes);
  const auto send = [&] {
    check(PMPI_Send(message.data(), message_bytes, MPI_BYTE, peer, tag, comm));
  };
  auto fastest = std::chrono::nanoseconds::max();
  for (int trip = 0; trip < 5; ++trip) {
    const Clock::time_point start = Clock::now();
    if (starts) send();
    check(PMPI_Recv(message.data(), message_bytes, MPI_BYTE, peer, tag, comm, MPI_STATUS_IGNORE));
    if (!starts) send();
    fastest = std::min<std::chrono::nanoseconds>(fastest, Clock::now() - start);
  }
  return fastest;
}

}  // namespace

std::chrono::nanoseconds measure_mebibyte_time(const Job& job) {
  if (job.node_map()->nodes == 1) return {};
  const Group& world = job.node_map()->world;
  const int other = world.leader(1, 0);
  std::int64_t round_trip = 0;
  if (const int rank = job.world().rank; rank == 0 || rank == other) {
    round_trip = fastest_round_trip(job.comm(), other - rank, rank == 0).count();
  }
  check(PMPI_Bcast(&round_trip, 1, MPI_INT64_T, 0, job.comm()));
  return std::chrono::nanoseconds(2 * round_trip * world.widest_node());
}

}  // namespace venturi
