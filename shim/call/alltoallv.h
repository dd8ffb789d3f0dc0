// Alltoallv, cut in two. No rank knows the call's size, but both ranks of a pair know the pair's,
// so each pair agrees on its route without a message. Every rank makes the native call, for the
// pairs that are not ours.
#pragma once

#include "shim/call/passage.h"

namespace venturi {

std::optional<int> route_pairs(Passage& passage);

}  // namespace venturi
