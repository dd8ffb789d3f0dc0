// Keeps what was decoded of a derived datatype in an attribute of it, since handles are reused.
#pragma once

#include <mpi.h>

#include <optional>

#include "shim/datatype/datatype.h"

namespace venturi {

std::optional<Datatype> find_cached_datatype(MPI_Datatype type);

/// May keep nothing while another thread is caching a type.
void cache_datatype(MPI_Datatype type, const Datatype& decoded);

}  // namespace venturi
