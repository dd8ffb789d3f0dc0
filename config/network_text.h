// What is assumed about a network, in words.
#pragma once

#include <fmt/format.h>

#include "algorithms/network.h"
#include "config/text.h"

namespace venturi {

inline std::string network_text(const Network& network) {
  using Milliseconds = std::chrono::duration<double, std::milli>;
  return fmt::format(
      "{}; latency costs as much as {} bytes and a message as {}{}; calls under {} ms count as "
      "short",
      network.name(), network.latency, network.overhead,
      network.sockets ? ", up to " + exact_size(network.eager_bytes) + " go eagerly" : "",
      Milliseconds(network.race.short_call).count());
}

}  // namespace venturi
