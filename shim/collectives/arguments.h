// The arguments of any intercepted collective, as the program passed them.
#pragma once

#include <mpi.h>

#include <cstdint>

#include "algorithms/collectives.h"

namespace venturi {

/// An array of int, or of the wider types that the `_c` forms take.
class Numbers {
 public:
  Numbers() = default;
  template <class Number>
  explicit Numbers(const Number* values) : values_(values), wide_(sizeof(Number) > sizeof(int)) {}

  explicit operator bool() const { return values_ != nullptr; }
  std::int64_t operator[](int i) const { return wide_ ? as<MPI_Count>()[i] : as<int>()[i]; }

  template <class Number>
  [[nodiscard]] const Number* as() const {
    return static_cast<const Number*>(values_);
  }

 private:
  const void* values_ = nullptr;
  bool wide_ = false;
};

/// What a rank sends, or what it receives.
struct Side {
  const void* buffer = nullptr;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  std::int64_t count = 0;
  Numbers counts;
  Numbers offsets;
  /// Instead of `type`, one for each block.
  const MPI_Datatype* types = nullptr;
};

struct Arguments {
  Collective collective = Collective::bcast;
  /// It came through a `_c` form.
  bool large = false;
  MPI_Comm comm = MPI_COMM_NULL;
  Side send;
  Side receive;
  int root = 0;
  MPI_Op op = MPI_OP_NULL;
};

/// The member that holds a parameter; of one that describes both buffers, the one in `side`.
template <Parameter::Kind kind>
auto& member(auto& arguments, auto& side) {
  using enum Parameter::Kind;
  // clang-format off
  if constexpr (kind == buffer) return side.buffer;
  else if constexpr (kind == count) return side.count;
  else if constexpr (kind == counts) return side.counts;
  else if constexpr (kind == offsets || kind == addresses) return side.offsets;
  else if constexpr (kind == type) return side.type;
  else if constexpr (kind == types) return side.types;
  else if constexpr (kind == op) return arguments.op;
  else if constexpr (kind == root) return arguments.root;
  else return arguments.comm;
  // clang-format on
}

}  // namespace venturi
