// The entry points of sends, receives, probes and waits.
#pragma once

#include <span>

#include "shim/bindings/rebinding.h"

namespace venturi::p2p {

std::span<const Replacement> entry_points();

}  // namespace venturi::p2p
