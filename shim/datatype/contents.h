// The arguments from which a derived datatype was made.
#pragma once

#include <mpi.h>

#include <array>
#include <memory>
#include <vector>

#include "shim/datatype/contents_array.h"
#include "shim/datatype/predefined.h"

namespace venturi {

class Contents {
 public:
  Contents(MPI_Datatype type, const Envelope& envelope);
  ~Contents();
  Contents(const Contents&) = delete;
  Contents& operator=(const Contents&) = delete;

  /// These take the numbers in the order of the constructor's parameters.
  std::int64_t next() { return next(1)[0]; }
  ContentsArray next(std::size_t count);

  /// Keeps the numbers valid after this object has gone.
  [[nodiscard]] std::shared_ptr<const void> storage() const { return arrays_; }

  [[nodiscard]] const std::vector<MPI_Datatype>& types() const { return types_; }
  /// Frees one of the types before the others.
  void release_type(std::size_t index);

 private:
  struct Arrays {
    std::vector<int> integers;
    std::vector<MPI_Aint> addresses;
    std::vector<MPI_Count> large_counts;
  };

  std::shared_ptr<Arrays> arrays_;
  std::array<ContentsArray, 4> unread_;
  std::vector<MPI_Datatype> types_;
};

}  // namespace venturi
