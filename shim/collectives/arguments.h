// The arguments of any intercepted collective, as the program passed them.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "algorithms/collectives.h"

namespace venturi {

/// An array of int, or of the wider types that the `_c` forms take.
class Numbers {
 public:
  Numbers() = default;
  template <class Number>
  explicit Numbers(const Number* values) : values_(values), wide_(sizeof(Number) > sizeof(int)) {}

  explicit operator bool() const { return values_ != nullptr; }
  [[nodiscard]] bool wide() const { return wide_; }
  std::int64_t operator[](int i) const { return wide_ ? as<MPI_Count>()[i] : as<int>()[i]; }

  template <class Number>
  [[nodiscard]] const Number* as() const {
    return static_cast<const Number*>(values_);
  }

 private:
  const void* values_ = nullptr;
  bool wide_ = false;
};

/// An array in both widths.
class NumberList {
 public:
  void push_back(std::int64_t number) {
    plain_.push_back(static_cast<int>(number));
    wide_.push_back(number);
  }
  [[nodiscard]] Numbers view(bool wide) const {
    return wide ? Numbers(wide_.data()) : Numbers(plain_.data());
  }

 private:
  std::vector<int> plain_;
  std::vector<MPI_Count> wide_;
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

/// Arguments of our own making, with the arrays and buffers that they point to.
class OwnedArguments : public Arguments {
 public:
  OwnedArguments() = default;
  explicit OwnedArguments(const Arguments& arguments) : Arguments(arguments) {}

  /// The result stays where it is while any copy of these arguments lives.
  template <class Value>
  Value& keep(Value value) {
    return *static_cast<Value*>(
        kept_.emplace_back(std::make_shared<Value>(std::move(value))).get());
  }

 private:
  std::vector<std::shared_ptr<void>> kept_;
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
