// All that we assume about the network. It follows from facts that the ranks agree on in MPI_Init
// and never from timing, because schedules and chunks set the order of a sum.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string_view>

namespace venturi {

/// What the user says carries the MPI's messages between nodes.
enum class Fabric : std::uint8_t { automatic, tcp, rdma };
inline constexpr std::array<std::string_view, 3> fabric_names{"auto", "tcp", "rdma"};

struct NetworkFacts {
  /// Of the job.
  int nodes = 1;
  /// The MPI of some node uses an InfiniBand, RoCE, Slingshot or EFA device.
  bool rdma = false;
  bool open_mpi = false;
  /// Overrides what follows from the others.
  Fabric stated = Fabric::automatic;
};

/// The times by which races are judged and repeated.
struct RaceTimes {
  using Duration = std::chrono::nanoseconds;

  /// A first call may pay for connections and page faults; a longer lead is not explained by them.
  Duration warm_up = std::chrono::milliseconds(30);
  /// Shorter calls overlap when a program makes them in a row, which one call does not show.
  Duration streak = std::chrono::milliseconds(8);
  /// Shorter calls are timed less well.
  Duration short_call = std::chrono::milliseconds(1);
  /// Comparing samples of the data takes a few messages, and holds up the ranks that come early.
  Duration between_samples = std::chrono::milliseconds(40);
};

/// Costs are the bytes that a link carries in the same time.
struct Network {
  /// A larger job whose devices we cannot see, as in a container, hardly runs over TCP.
  static constexpr int most_nodes_on_sockets = 16;

  /// Messages pass through the kernel, so large chunks pay even where they fill pipelines late.
  bool sockets = false;
  /// Native reductions may run in the switches.
  bool rdma = false;
  /// 2 microseconds at 100 Gbit/s. Other messages may use the link meanwhile.
  std::uint64_t latency = 25'000;
  /// 0.5 microseconds for which each message occupies the link, whatever its size.
  std::uint64_t overhead = 6'250;
  /// Over sockets a message this small needs no answer, which would queue behind its receiver's
  /// own data.
  std::uint64_t eager_bytes = 56 << 10;
  /// That answer is slow enough to stall a ring.
  bool slow_rendezvous = false;
  RaceTimes race;

  static constexpr Network of(NetworkFacts facts) {
    Network network{.sockets = !facts.rdma && facts.nodes <= most_nodes_on_sockets,
                    .rdma = facts.rdma};
    if (facts.stated != Fabric::automatic) {
      network.sockets = facts.stated == Fabric::tcp;
      network.rdma = facts.stated == Fabric::rdma;
    }
    if (network.sockets) {
      network.overhead *= 10;
      network.slow_rendezvous = facts.open_mpi;
    } else {
      // Calls are ten times as short. Connections and page faults are not, so the warm-up stays.
      network.race.streak /= 10;
      network.race.short_call /= 10;
      network.race.between_samples /= 10;
    }
    return network;
  }

  [[nodiscard]] constexpr std::string_view name() const {
    if (rdma) return "RDMA";
    return sockets ? "TCP" : "a fast fabric without a known RDMA device";
  }
};

}  // namespace venturi
