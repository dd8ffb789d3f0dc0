#include "tools/bench/mpi/datatypes.h"

#include <algorithm>
#include <array>

namespace venturi::bench {

MPI_Datatype mpi_type(Type type) {
  const std::array<MPI_Datatype, 4> types{MPI_FLOAT, MPI_DOUBLE, MPI_INT32_T, MPI_UINT8_T};
  return types.at(std::size_t(type));
}

Strips::Strips(const Case& c, const Layout& layout, Constructor constructor) {
  if (!has_type_for_each_block(c.collective)) return;
  const int blocks = int(layout.counts.size());
  // A subarray cannot be empty, so an empty block is none of a strip of one column.
  const int columns = std::max(1, layout.count / layout.rows);
  counts_.assign(layout.counts.size(), layout.count > 0 ? 1 : 0);
  for (int block = 0; block < blocks; ++block) {
    MPI_Datatype strip = MPI_DATATYPE_NULL;
    if (constructor == Constructor::vector) {
      PMPI_Type_vector(layout.rows, columns, blocks * columns, mpi_type(c.type), &strip);
      offsets_.push_back(block * columns * int(width(c.type)));
    } else {
      const std::array matrix{layout.rows, blocks * columns};
      const std::array part{layout.rows, columns};
      const std::array corner{0, block * columns};
      PMPI_Type_create_subarray(2, matrix.data(), part.data(), corner.data(), MPI_ORDER_C,
                                mpi_type(c.type), &strip);
      offsets_.push_back(0);
    }
    PMPI_Type_commit(&strip);
    types_.push_back(strip);
  }
  addresses_.assign(offsets_.begin(), offsets_.end());
}

Strips::~Strips() {
  for (MPI_Datatype& type : types_) PMPI_Type_free(&type);
}

}  // namespace venturi::bench
