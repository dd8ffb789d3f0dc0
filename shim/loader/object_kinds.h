// Tells apart the loaded objects that define MPI's names.
#pragma once

#include <algorithm>

#include "shim/loader/dynamic_section.h"

namespace venturi {

/// Every release of libventuri.so exports this, and no MPI or profiler does.
inline constexpr const char* hallmark = "MPI_BCAST_F08";

inline bool is_venturi(const DynamicSection& object) {
  return object.definition(hallmark) != nullptr;
}

/// An MPI and its bindings define PMPI names, and a profiler imports them. A serial stub of MPI
/// does neither, and its handles mean nothing to a real one.
inline bool knows_pmpi(const DynamicSection& object) {
  return std::ranges::any_of(object.symbols(), [&](const DynamicSection::Symbol& symbol) {
    const std::string_view name = object.name_of(symbol);
    return name.find("PMPI") == 0 || name.find("pmpi") == 0;
  });
}

}  // namespace venturi
