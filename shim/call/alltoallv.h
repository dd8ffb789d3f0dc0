// Alltoallv, cut in two. No rank knows the call's size, but both ranks of a pair know the pair's,
// so each pair agrees on its route without a message. Every rank makes the native call, for the
// pairs that are not ours.
#pragma once

#include "shim/call/passage.h"

namespace venturi {

/// A pair is judged as if all pairs had its size.
inline std::uint64_t largest_pair_size(const Facts& facts, const Membership& user) {
  return std::max(facts.send.largest_block_bytes, facts.receive.largest_block_bytes) * user.size;
}

std::optional<int> route_pairs(Passage& passage);

}  // namespace venturi
