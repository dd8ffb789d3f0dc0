// Where a datatype's bytes lie, in a form from which any range can be copied without packing the
// rest. A position counts bytes in the packed data, and an offset counts bytes in memory.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "shim/datatype/contents_array.h"

namespace venturi {

class TypeMap;

/// Where the bytes of one element lie: as `map` says from `offset` on, or without one in one run.
struct TypeLayout {
  std::int64_t offset = 0;
  std::uint64_t bytes = 0;
  std::shared_ptr<const TypeMap> map;

  /// Whether copies that are `stride` apart make one run.
  [[nodiscard]] bool dense(std::int64_t stride) const {
    return !map && stride == static_cast<std::int64_t>(bytes);
  }
};

/// An indexed type's blocks, left in the arrays that describe them, since no form is smaller.
struct IndexedBlocks {
  /// A single length is that of every block.
  ContentsArray lengths;
  ContentsArray displacements;
  /// The bytes of one step in a displacement.
  std::int64_t scale = 1;
  std::shared_ptr<const void> storage;

  [[nodiscard]] std::size_t size() const { return displacements.size(); }
  [[nodiscard]] bool uniform() const { return lengths.size() == 1; }
  [[nodiscard]] std::uint64_t length(std::size_t block) const {
    return lengths[uniform() ? 0 : block];
  }
  [[nodiscard]] std::int64_t offset(std::size_t block) const {
    return displacements[block] * scale;
  }
};

class TypeMap {
 public:
  /// `count` copies of `unit` that are `stride` apart.
  struct Piece {
    TypeLayout unit;
    std::uint64_t count = 0;
    std::int64_t stride = 0;
    std::uint64_t position = 0;

    [[nodiscard]] bool is_run() const { return count == 1 && !unit.map; }
  };

  /// A piece or a listed block, and how far into it a position is.
  struct Cursor {
    std::size_t index = 0;
    std::uint64_t skip = 0;
  };

  TypeMap() = default;
  /// Blocks of `unit`, whose copies in a block are `extent` apart.
  TypeMap(IndexedBlocks blocks, const TypeLayout& unit, std::int64_t extent);

  /// Adds `count` copies of `unit`, the first at `offset` and the others `stride` apart. Not for
  /// a map that was made from blocks.
  void append(std::int64_t offset, std::uint64_t count, std::int64_t stride,
              const TypeLayout& unit);

  /// Makes it fit to be a unit of other maps, at any depth.
  [[nodiscard]] TypeLayout share() &&;

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] std::span<const Piece> pieces() const { return pieces_; }
  /// If not null, the only piece gives these blocks' unit and stride.
  [[nodiscard]] const IndexedBlocks* blocks() const { return list_ ? &list_->blocks : nullptr; }
  /// Whether it has only a few short runs, and no map within it.
  [[nodiscard]] bool is_small_record() const { return small_record_; }

  [[nodiscard]] Cursor find(std::uint64_t position) const;

  /// Where `bytes` bytes from `position` lie, if they are known to be one run.
  [[nodiscard]] std::optional<std::int64_t> find_run(std::uint64_t position,
                                                     std::uint64_t bytes) const;

  /// An order in which maps of the same pieces are equivalent.
  bool operator<(const TypeMap& other) const;

 private:
  struct IndexedList {
    static constexpr std::size_t interval = 64;
    IndexedBlocks blocks;
    /// Of every `interval`th block, unless they are uniform.
    std::vector<std::uint64_t> positions;
  };

  void append_piece(std::int64_t offset, std::uint64_t count, std::int64_t stride,
                    const TypeLayout& unit);
  static void destroy(TypeMap* map);

  std::vector<Piece> pieces_;
  std::shared_ptr<const IndexedList> list_;
  std::uint64_t size_ = 0;
  bool small_record_ = false;
  TypeMap* next_to_destroy_ = nullptr;
};

}  // namespace venturi
