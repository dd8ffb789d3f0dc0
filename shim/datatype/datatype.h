// Takes any MPI datatype apart.
#pragma once

#include <mpi.h>

#include "compress/codec.h"
#include "shim/datatype/type_map.h"

namespace venturi {

struct Datatype {
  TypeLayout layout;
  std::int64_t extent = 0;
  /// `bytes` unless all its members are of one kind.
  Element element = Element::bytes;
  /// Whether its members differ in `element`, if only as real and complex.
  bool mixed = false;
  /// All its members are MPI_BYTE, MPI_CHAR or MPI_PACKED, which may hold anything.
  bool untyped = false;
};

/// What values of both kinds count as.
Element common_element(Element a, Element b);

/// Decoded at its first use and then kept with the type, in memory that grows with the type's
/// description, not with its size. The result stays valid when the type is freed.
Datatype decode_datatype(MPI_Datatype type);

}  // namespace venturi
