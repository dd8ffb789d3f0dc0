// The calls that we never take, but in which a program may wait for other ranks or for files.
// Observe mode times them. And since a program may learn from one that a message has arrived, each
// ends by putting the data of pending receives in place.
#pragma once

#include <vector>

#include "shim/bindings/rebinding.h"

namespace venturi::p2p {

std::vector<Replacement> waiting_calls();

}  // namespace venturi::p2p
