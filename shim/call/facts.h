// What a call's arguments mean on this rank. Arguments that MPI ignores here are never looked at.
#pragma once

#include <cstdint>

#include "shim/call/arguments.h"
#include "shim/link/channel.h"

namespace venturi {

/// How many blocks a side has.
enum class Arity : std::uint8_t { none, one, per_peer, listed };

struct SideFacts {
  /// With MPI_IN_PLACE resolved: the side whose type and counts describe it, and where it is.
  const Side* side = nullptr;
  const void* buffer = nullptr;
  Arity arity = Arity::none;
  /// For `one`: its count, and the extents before it.
  std::int64_t count = 0;
  std::int64_t first = 0;
  std::uint64_t type_bytes = 0;
  std::uint64_t bytes = 0;
  std::uint64_t largest_block_bytes = 0;

  [[nodiscard]] std::int64_t count_of(int peer) const {
    return arity == Arity::listed ? side->counts[peer] : count;
  }
  [[nodiscard]] std::uint64_t bytes_of(int peer) const { return count_of(peer) * type_bytes; }
};

struct Facts {
  /// If not, native MPI is to report what is wrong.
  bool valid = false;
  bool in_place = false;
  bool is_root = false;
  /// Of the call's largest buffer. In Alltoallv, and in Allgatherv between groups, only of those
  /// that this rank knows.
  std::uint64_t bytes = 0;
  SideFacts send;
  SideFacts receive;
};

/// For any collective on an intra-communicator, and those with a schedule on an inter-communicator.
[[gnu::hot]] Facts facts_of(const Arguments& arguments, const Membership& user);

}  // namespace venturi
