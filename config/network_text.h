// What is assumed about a network, in words.
#pragma once

#include <string>

#include "algorithms/network.h"

namespace venturi {

inline std::string network_text(const Network& network) {
  return "taken to be " + std::string(network.name()) + "; if that is wrong, set VENTURI_NETWORK";
}

}  // namespace venturi
