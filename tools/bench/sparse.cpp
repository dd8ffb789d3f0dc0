#include "tools/bench/sparse.h"

#include <fmt/format.h>

#include <stdexcept>

#if VENTURI_HAS_CHOLMOD
#include <suitesparse/cholmod.h>
#endif

#include <algorithm>
#include <climits>
#include <cstdio>
#include <memory>
#include <system_error>

#include "tools/bench/data.h"

namespace venturi::bench {

#if VENTURI_HAS_CHOLMOD
namespace {

/// CHOLMOD gives the cause of an error only to a callback without context.
std::string& first_complaint() {
  static std::string text;
  return text;
}

/// A matrix by rows, with both triangles of a symmetric one.
class Reader {
 public:
  Reader() {
    cholmod_l_start(&common_);
    common_.print = 0;
    common_.prefer_binary = 1;
    common_.error_handler = [](int, const char*, int, const char* message) {
      if (first_complaint().empty()) first_complaint() = message;
    };
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() {
    cholmod_l_free_dense(&dense_, &common_);
    cholmod_l_free_sparse(&by_columns_, &common_);
    cholmod_l_free_sparse(&by_rows_, &common_);
    cholmod_l_finish(&common_);
  }

  const cholmod_sparse& read(const std::string& path) {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "r"),
                                                               std::fclose);
    if (!file) throw std::system_error(errno, std::generic_category(), path);
    first_complaint().clear();
    constexpr int unsymmetric_sparse = 1;
    int kind = 0;
    void* matrix = cholmod_l_read_matrix(file.get(), unsymmetric_sparse, &kind, &common_);
    if (kind == CHOLMOD_DENSE) {
      dense_ = static_cast<cholmod_dense*>(matrix);
      matrix = cholmod_l_dense_to_sparse(dense_, 1, &common_);
    }
    by_columns_ = static_cast<cholmod_sparse*>(matrix);
    by_rows_ = cholmod_l_transpose(by_columns_, 1, &common_);
    if (by_rows_ == nullptr) {
      throw std::runtime_error(
          fmt::format("{}: not a valid Matrix Market file: {}", path, first_complaint()));
    }
    if (by_rows_->xtype != CHOLMOD_REAL) {
      throw std::runtime_error(fmt::format("{}: complex matrices are not supported", path));
    }
    return *by_rows_;
  }

 private:
  cholmod_common common_{};
  cholmod_dense* dense_ = nullptr;
  cholmod_sparse* by_columns_ = nullptr;
  cholmod_sparse* by_rows_ = nullptr;
};

}  // namespace

SparseProduct::SparseProduct(const std::string& path, std::uint64_t bytes) {
  Reader reader;
  const cholmod_sparse& matrix = reader.read(path);
  const std::size_t rows = matrix.ncol;
  columns_ = std::max<std::size_t>(1, bytes / sizeof(double) / std::max<std::size_t>(1, rows));
  if (rows * columns_ > INT_MAX) {
    throw std::runtime_error("the product has more than 2^31 - 1 elements");
  }
  const auto* starts = static_cast<const SuiteSparse_long*>(matrix.p);
  const auto* columns = static_cast<const SuiteSparse_long*>(matrix.i);
  const auto* values = static_cast<const double*>(matrix.x);
  row_starts_.assign(starts, starts + rows + 1);
  entry_columns_.assign(columns, columns + starts[rows]);
  entry_values_.assign(values, values + starts[rows]);
}
#else
SparseProduct::SparseProduct(const std::string& path, std::uint64_t /*bytes*/) {
  throw std::runtime_error(
      fmt::format("{}: Venturi was built without CHOLMOD, which reads Matrix Market files", path));
}
#endif

std::vector<int> SparseProduct::counts(int ranks) const {
  std::vector<int> counts;
  const auto end = row_starts_.end() - 1;
  auto first = row_starts_.begin();
  for (int rank = 1; rank <= ranks; ++rank) {
    const auto last = rank == ranks ? end : std::lower_bound(first, end, *end * rank / ranks);
    counts.push_back(int(std::size_t(last - first) * columns_));
    first = last;
  }
  return counts;
}

void SparseProduct::multiply(std::uint64_t position, Bytes part) const {
  auto row = position / columns_;
  for (auto y = as<double>(part); !y.empty(); y = y.subspan(columns_), ++row) {
    std::fill_n(y.begin(), columns_, 0.0);
    for (auto entry = std::size_t(row_starts_[row]); entry < std::size_t(row_starts_[row + 1]);
         ++entry) {
      for (std::size_t k = 0; k < columns_; ++k) {
        const double x = 1 + 1 / double(1 + k + std::size_t(entry_columns_[entry]));
        y[k] += entry_values_[entry] * x;
      }
    }
  }
}

}  // namespace venturi::bench
