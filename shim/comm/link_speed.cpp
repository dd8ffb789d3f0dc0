#include "shim/comm/link_speed.h"

#include <algorithm>
#include <array>
#include <vector>

#include "shim/transport/tag_space.h"

namespace venturi {

std::chrono::nanoseconds fastest_round_trip(MPI_Comm comm, int peer, bool starts, int message_bytes,
                                            int least_trips) {
  using Clock = std::chrono::steady_clock;
  // No channel's message has this tag but from a rank to itself.
  constexpr int tag = TagSpace::self_tag;
  std::vector<std::byte> message(message_bytes);
  const auto send = [&] {
    check(PMPI_Send(message.data(), message_bytes, MPI_BYTE, peer, tag, comm));
  };
  auto fastest = std::chrono::nanoseconds::max();
  const Clock::time_point first = Clock::now();
  // The first byte tells the peer whether another trip follows. A fast link gets more of them.
  std::byte& is_last = message.front();
  for (int trip = 1; is_last == std::byte{}; ++trip) {
    const Clock::time_point start = Clock::now();
    if (starts && trip >= least_trips && start - first > std::chrono::milliseconds(1))
      is_last = std::byte{1};
    if (starts) send();
    check(PMPI_Recv(message.data(), message_bytes, MPI_BYTE, peer, tag, comm, MPI_STATUS_IGNORE));
    if (!starts) send();
    fastest = std::min<std::chrono::nanoseconds>(fastest, Clock::now() - start);
  }
  return fastest;
}

MeasuredLink measure_link(const Job& job) {
  if (job.node_map()->nodes == 1) return {};
  const Group& world = job.node_map()->world;
  const int other = world.leader(1, 0);
  // There and back, the longer one is half a mebibyte.
  constexpr std::array lengths{1, 256 << 10};
  std::array<std::int64_t, lengths.size()> round_trips{};
  if (const int rank = job.world().rank; rank == 0 || rank == other) {
    std::ranges::transform(lengths, round_trips.begin(), [&](int length) {
      return fastest_round_trip(job.comm(), other - rank, rank == 0, length, 5).count();
    });
  }
  check(PMPI_Bcast(round_trips.data(), round_trips.size(), MPI_INT64_T, 0, job.comm()));
  const auto [shortest, full] = round_trips;
  return {
      MeasuredLink::Duration(2 * std::max<std::int64_t>(full - shortest, 1) * world.widest_node()),
      MeasuredLink::Duration(shortest / 2)};
}

}  // namespace venturi
