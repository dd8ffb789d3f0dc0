// The sparse workload: Y = A X, for a sparse A whose rows are spread over the ranks and a dense X
// that all of them hold. Each rank computes its rows of Y, and an Allgatherv gives Y to all.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compress/codec.h"

namespace venturi::bench {

class SparseProduct {
 public:
  /// X gets as many columns as bring Y nearest below `bytes`, and at least one.
  /// Throws if the file is no real Matrix Market matrix.
  SparseProduct(const std::string& path, std::uint64_t bytes);

  /// The elements of Y that each rank computes, when all have about as many entries of A.
  [[nodiscard]] std::vector<int> counts(int ranks) const;

  /// Fills `part` with whole rows of Y, from element `position` on.
  void multiply(std::uint64_t position, Bytes part) const;

 private:
  std::vector<std::int64_t> row_starts_;
  std::vector<std::int64_t> entry_columns_;
  std::vector<double> entry_values_;
  std::size_t columns_ = 1;
};

}  // namespace venturi::bench
