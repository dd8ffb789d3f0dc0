// What MPI's predefined datatypes and ops mean.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <optional>

#include "algorithms/reduction.h"

namespace venturi {

/// How a datatype was made. Works for the large-count constructors too.
struct Envelope {
  explicit Envelope(MPI_Datatype type);

  /// Such a type is never freed.
  [[nodiscard]] bool predefined() const;

  MPI_Count integers = 0;
  MPI_Count addresses = 0;
  MPI_Count large_counts = 0;
  MPI_Count types = 0;
  int combiner = MPI_COMBINER_NAMED;
};

struct Predefined {
  std::uint64_t size = 0;
  std::int64_t extent = 0;
  Element element = Element::bytes;
};

/// Asks MPI about a predefined datatype, and remembers the answer if there is room.
Predefined describe_predefined(MPI_Datatype type);

/// What was remembered of it, or null. Calls no MPI, and takes any handle.
const Predefined* find_predefined(MPI_Datatype type);

/// Of any datatype, or nothing for an invalid one. Errors must return on `private_comm`.
[[gnu::hot]] std::optional<std::uint64_t> type_size(MPI_Datatype type, MPI_Comm private_comm);

/// Of any valid datatype.
std::int64_t type_extent(MPI_Datatype type);

/// Of a predefined datatype.
Element element_of(MPI_Datatype type);

/// Nothing for user-defined ops, MINLOC and MAXLOC.
std::optional<Op> op_of(MPI_Op op);

/// Nothing unless the standard defines this op on this type.
std::optional<Reduction> reduction_of(MPI_Op op, MPI_Datatype type);

}  // namespace venturi
