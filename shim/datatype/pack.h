// Copies between host memory that a type map describes and a range of its packed data.
#pragma once

#include <cstdint>

#include "compress/codec.h"
#include "shim/datatype/type_map.h"

namespace venturi {

/// `base` is the address from which the map's offsets count.
void pack(const TypeMap& map, std::uintptr_t base, std::uint64_t position, Bytes into);
void unpack(const TypeMap& map, std::uintptr_t base, std::uint64_t position, ConstBytes from);

}  // namespace venturi
