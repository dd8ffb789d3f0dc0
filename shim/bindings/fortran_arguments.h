// Turns the arguments of Open MPI's Fortran subroutines into those of its C functions.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "shim/collectives/arguments.h"
#include "shim/comm/communicator.h"
#include "shim/comm/membership.h"
#include "shim/loader/loaded_objects.h"

namespace venturi {

/// A constant such as MPI_IN_PLACE, which Fortran knows by the address of a common block.
class Sentinel {
 public:
  /// A library that was loaded with RTLD_LOCAL may have its own copy of the block, so all count.
  /// Those loaded from now on bind to one of these, since the loader has made the MPI global.
  Sentinel(const std::string& lower, const std::string& upper) {
    for (const std::string& symbol : {lower, lower + "_", lower + "__", upper}) {
      find_definition(symbol.c_str(), [this](const void* copy) {
        if (!is(copy)) copies_.push_back(copy);
        return false;
      });
    }
    dlerror();
  }

  bool is(const void* buffer) const {
    return std::find(copies_.begin(), copies_.end(), buffer) != copies_.end();
  }

 private:
  std::vector<const void*> copies_;
};

inline void* c_buffer(void* buffer) {
  // Never destroyed: exit handlers may still call collectives.
  static const auto* const in_place = new Sentinel("mpi_fortran_in_place", "MPI_FORTRAN_IN_PLACE");
  static const auto* const bottom = new Sentinel("mpi_fortran_bottom", "MPI_FORTRAN_BOTTOM");
  if (in_place->is(buffer)) return MPI_IN_PLACE;
  return bottom->is(buffer) ? MPI_BOTTOM : buffer;
}

/// The C handles of a call's arrays of datatypes.
class TypeArrays {
 public:
  TypeArrays(Collective collective, MPI_Comm comm, bool in_place) {
    if (comm == nullptr || comm == MPI_COMM_NULL) return;
    if (is_neighbourhood(collective)) {
      sent_.resize(Communicator::of(comm).neighbours().destinations.size());
      received_.resize(Communicator::of(comm).neighbours().sources.size());
    } else {
      received_.resize(Membership::of(comm).peers);
      sent_.resize(in_place ? 0 : received_.size());
    }
  }

  const MPI_Datatype* convert(const int* handles, bool sent) {
    std::vector<MPI_Datatype>& types = sent ? sent_ : received_;
    std::transform(handles, handles + types.size(), types.begin(), PMPI_Type_f2c);
    // So that an empty array is not null.
    types.push_back(MPI_DATATYPE_NULL);
    return types.data();
  }

 private:
  std::vector<MPI_Datatype> sent_;
  std::vector<MPI_Datatype> received_;
};

/// Nothing unless the collective takes such arrays.
template <Collective collective>
std::optional<TypeArrays> type_arrays(std::span<void* const> arguments) {
  if (!traits(collective).signature.has(Parameter::Kind::types)) return std::nullopt;
  return TypeArrays(collective, PMPI_Comm_f2c(*static_cast<const int*>(arguments.back())),
                    c_buffer(arguments.front()) == MPI_IN_PLACE);
}

template <Parameter parameter, class C>
C c_argument(void* argument, std::optional<TypeArrays>& arrays) {
  using enum Parameter::Kind;
  const auto* integers = static_cast<const int*>(argument);
  // clang-format off
  if constexpr (parameter.kind == buffer) return c_buffer(argument);
  else if constexpr (parameter.kind == count || parameter.kind == root) return *integers;
  else if constexpr (parameter.kind == type) return PMPI_Type_f2c(*integers);
  else if constexpr (parameter.kind == types) return arrays.value().convert(integers, parameter.send);
  else if constexpr (parameter.kind == op) return PMPI_Op_f2c(*integers);
  else if constexpr (parameter.kind == comm) return PMPI_Comm_f2c(*integers);
  else return static_cast<C>(argument);
  // clang-format on
}

template <class>
using Reference = void*;

/// Open MPI can be built for 8-byte INTEGERs, whose arrays the C collectives could not read.
inline bool integer_is_int() {
  int bytes = 0;
  PMPI_Type_size(MPI_INTEGER, &bytes);
  return bytes == sizeof(int);
}

}  // namespace venturi
