#include "shim/runtime/speeds.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <vector>

#include "shim/comm/link_speed.h"
#include "shim/log.h"

namespace venturi {
namespace {

/// In bytes a second. The best of a few rounds, since other work only slows one down.
template <class Work>
double speed_of(std::size_t bytes, Work work) {
  using Clock = std::chrono::steady_clock;
  constexpr int rounds = 8;
  std::chrono::duration<double> least = std::chrono::hours(1);
  for (int round = 0; round < rounds; ++round) {
    const Clock::time_point start = Clock::now();
    work();
    least = std::min<decltype(least)>(least, Clock::now() - start);
  }
  return double(bytes) / std::max(least.count(), 1e-9);
}

/// On doubles at full precision with no smoothness, as simulations send them.
double codec_speed(Bound bound, Workspace& workspace) {
  std::vector<double> values(16384);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::sin(double(i * i + 1));
  const ConstBytes chunk = std::as_bytes(std::span(values));
  std::vector<std::byte> frame(chunk.size() + frame_slack_bytes);
  std::vector<std::byte> decoded(chunk.size());
  return speed_of(chunk.size(), [&] {
    const Encoded encoded =
        encode({.element = Element::f64, .bound = bound}, chunk, frame, workspace);
    static_cast<void>(decode(std::span(frame).first(encoded.frame_bytes), decoded, workspace));
  });
}

/// One way at a time: some MPIs use only half of a link when both ends send a large message at
/// once.
double link_speed(MPI_Comm job, int peer) {
  constexpr int bytes = 1 << 20;
  const std::chrono::duration<double> trip = fastest_round_trip(job, peer, peer != 0, bytes, 3);
  return 2 * bytes / trip.count();
}

}  // namespace

MachineReport measure_machine(MPI_Comm job, const NodeMap& map, Workspace& workspace) {
  MachineReport machine{.nodes = map.nodes};
  const int rank = job_rank();
  if (map.nodes > 1) {
    const auto is_elsewhere = [&](int label) { return label != map.labels.front(); };
    const auto other =
        int(std::find_if(map.labels.begin(), map.labels.end(), is_elsewhere) - map.labels.begin());
    if (rank == 0 || rank == other) machine.link_speed = link_speed(job, other - rank);
  }
  if (rank != 0) return machine;
  machine.lossless_speed = codec_speed({}, workspace);
  machine.bounded_speed = codec_speed({.range = 1e-7}, workspace);
  return machine;
}

}  // namespace venturi
