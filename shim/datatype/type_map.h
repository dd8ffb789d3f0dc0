// Where a datatype's bytes lie, in a form from which any range can be copied without packing the
// rest.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace venturi {

class TypeMap {
 public:
  using Shared = std::shared_ptr<const TypeMap>;

  /// Adds bytes that follow each other in memory.
  void append_run(std::int64_t offset, std::uint64_t bytes);

  /// Adds `count` copies of `unit`, the first at `offset` and the others `stride` apart.
  void append(std::int64_t offset, std::uint64_t count, std::int64_t stride, const Shared& unit);

  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// Where `bytes` bytes from `position` in the packed data lie, if they are one run.
  [[nodiscard]] std::optional<std::int64_t> find_run(std::uint64_t position,
                                                     std::uint64_t bytes) const;

  /// Calls `visit(offset, bytes)` for each run of that range, in packed order.
  template <class Visit>
  void for_each_run(std::uint64_t position, std::uint64_t bytes, Visit& visit,
                    std::int64_t base = 0) const {
    for (auto piece = containing(position); bytes > 0; ++piece) {
      const std::uint64_t within = position - piece->position;
      std::uint64_t skip = within % piece->unit_bytes;
      for (auto i = within / piece->unit_bytes; i < piece->count && bytes > 0; ++i, skip = 0) {
        const std::uint64_t length = std::min(bytes, piece->unit_bytes - skip);
        const std::int64_t offset = base + piece->offset_of(i);
        if (piece->unit) {
          piece->unit->for_each_run(skip, length, visit, offset);
        } else {
          visit(offset + static_cast<std::int64_t>(skip), length);
        }
        position += length;
        bytes -= length;
      }
    }
  }

 private:
  struct Piece {
    /// In the packed data.
    std::uint64_t position;
    std::int64_t offset;
    std::uint64_t count;
    std::int64_t stride;
    std::uint64_t unit_bytes;
    /// Null where each unit is one run.
    Shared unit;

    [[nodiscard]] bool is_run() const { return count == 1 && !unit; }
    [[nodiscard]] std::int64_t offset_of(std::uint64_t index) const {
      return offset + static_cast<std::int64_t>(index) * stride;
    }
  };

  [[nodiscard]] std::vector<Piece>::const_iterator containing(std::uint64_t position) const;

  std::vector<Piece> pieces_;
  std::uint64_t size_ = 0;
};

}  // namespace venturi
