// The MPI datatypes of a case.
#pragma once

#include <mpi.h>

#include <vector>

#include "tools/bench/layout.h"

namespace venturi::bench {

MPI_Datatype mpi_type(Type type);

/// One buffer's arguments in a collective that takes a datatype for each block. The buffer is a
/// matrix, and each block a strip of its columns, as in the transpose of a distributed FFT.
class Strips {
 public:
  enum class Constructor : std::uint8_t { vector, subarray };

  /// Holds nothing for any other collective.
  Strips(const Case& c, const Layout& layout, Constructor constructor);
  ~Strips();
  Strips(const Strips&) = delete;
  Strips& operator=(const Strips&) = delete;

  [[nodiscard]] const int* counts() const { return counts_.data(); }
  [[nodiscard]] const int* offsets() const { return offsets_.data(); }
  [[nodiscard]] const MPI_Aint* addresses() const { return addresses_.data(); }
  [[nodiscard]] const MPI_Datatype* types() const { return types_.data(); }

 private:
  std::vector<int> counts_;
  std::vector<int> offsets_;
  std::vector<MPI_Aint> addresses_;
  std::vector<MPI_Datatype> types_;
};

}  // namespace venturi::bench
