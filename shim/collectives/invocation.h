// What a call's arguments mean on this rank. Arguments that MPI ignores here are never looked at.
#pragma once

#include <cstdint>
#include <span>

#include "shim/collectives/arguments.h"
#include "shim/comm/job.h"
#include "shim/datatype/user_buffer.h"

namespace venturi {

/// The blocks that a rank sends, or receives, with MPI_IN_PLACE resolved.
struct Layout {
  /// Its types and counts describe the blocks.
  const Side* side = nullptr;
  const void* buffer = nullptr;
  BlockCount kind = BlockCount::none;
  int blocks = 0;
  /// In a neighbourhood collective, the peers.
  std::span<const int> neighbours;
  /// Of each block, unless they are listed; and the extents before a single one.
  std::int64_t count = 0;
  std::int64_t first = 0;
  std::uint64_t type_bytes = 0;
  std::uint64_t bytes = 0;
  std::uint64_t largest_block_bytes = 0;

  /// Zero for a neighbour that is MPI_PROC_NULL.
  [[nodiscard]] std::int64_t count_of(int block) const;
  [[nodiscard]] MPI_Datatype type_of(int block) const {
    return side->types != nullptr ? side->types[block] : side->type;
  }
  [[nodiscard]] std::uint64_t bytes_of(int block) const;

  /// Listed blocks are in the order of `ranks`, which count from `first_rank`; all others, and
  /// without `ranks`, as they come.
  [[nodiscard]] UserBuffer stream(UserBuffer::DeviceCopy device_copy = {},
                                  std::span<const int> ranks = {}, int first_rank = 0) const;
};

struct Invocation {
  /// Sends nothing.
  [[gnu::hot]] Invocation(const Arguments& call_arguments, const Job& job);

  [[nodiscard]] Collective collective() const { return arguments.collective; }
  [[nodiscard]] SizeKnownTo size_known_to() const {
    return venturi::size_known_to(collective(), user.inter);
  }
  /// The root of a call between groups has company that takes no part.
  [[nodiscard]] bool has_bystanders() const { return size_known_to() == SizeKnownTo::participants; }
  [[nodiscard]] bool is_bystander() const {
    return has_bystanders() && arguments.root == MPI_PROC_NULL;
  }
  /// The size of this rank's largest block, as a rule sees an edge.
  [[nodiscard]] std::uint64_t largest_edge_size() const;

  /// Whether this rank's own block is as large where it is sent as where it is received. With
  /// a list of counts, a call that fails this can still count as `valid`.
  [[nodiscard]] bool own_block_fits() const;

  /// Whether MPI accepts the buffers and types. It raises nothing, but is too slow for small calls.
  [[nodiscard]] bool acceptable(const Job& job) const;

  const Arguments& arguments;
  Membership user;
  /// If not, native MPI is to report what is wrong.
  bool valid = false;
  bool in_place = false;
  bool is_root = false;
  /// Of the call's largest buffer, as far as this rank knows it.
  std::uint64_t bytes = 0;
  Layout send;
  Layout receive;

 private:
  bool find_blocks();
  bool resolve_in_place();
  [[nodiscard]] bool gathers_into_room() const;
};

}  // namespace venturi
