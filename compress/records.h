// Finds out whether a chunk is an array of records, such as (x, y, z, id), and how long they are.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "compress/packing.h"

namespace venturi {

inline constexpr std::size_t max_record_bytes = 64;

/// In a smaller chunk the search, and each column's header, would cost more than they can save.
inline constexpr std::size_t least_bytes_for_records = std::size_t{8} << 10;

/// How a chunk is cut into columns. These need not be the program's fields: in untyped data, a
/// field of 8 bytes packs nearly as well as two columns of 4.
struct RecordLayout {
  std::uint8_t record_bytes = 0;
  /// 2, 4 or 8. A last column may be narrower than 4.
  std::uint8_t column_bytes = 0;
  /// Where the first record starts.
  std::uint8_t offset = 0;

  [[nodiscard]] std::size_t columns() const {
    return (record_bytes + column_bytes - 1) / column_bytes;
  }
  [[nodiscard]] std::size_t bytes_of_column(std::size_t column) const {
    return std::min<std::size_t>(column_bytes, record_bytes - column * column_bytes);
  }
};

struct Records {
  RecordLayout layout;
  /// A rough guess at the size of the packed columns over the data's.
  double share = 1;
};

/// For lossless encoding. `data` may have any size.
std::optional<Records> find_records(Element element, ConstBytes data);

/// For values that are rounded to `grid`, or lie on it. The caller has a `VectorEnvironment`.
std::optional<Records> find_records(const Packing& grid, ConstBytes data);

}  // namespace venturi
