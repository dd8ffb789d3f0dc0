// Visits the runs of bytes that a range of a type map has, with a stack that does not grow with the
// depth of the map.
#pragma once

#include <algorithm>

#include "shim/datatype/type_map.h"

namespace venturi {

/// Where a run starts: in memory, and in the range being visited.
struct RunStart {
  std::int64_t offset = 0;
  std::uint64_t packed = 0;

  [[nodiscard]] RunStart plus(std::int64_t more_offset, std::uint64_t more_packed) const {
    return {offset + more_offset, packed + more_packed};
  }
  /// After `count` units of `bytes` each that are `stride` apart.
  [[nodiscard]] RunStart after(std::uint64_t count, std::int64_t stride,
                               std::uint64_t bytes) const {
    return plus(static_cast<std::int64_t>(count) * stride, count * bytes);
  }
};

/// Calls `visit(start, bytes)` for a single run, and `visit(bytes, count, start_of)` for `count`
/// runs of which the i-th is at `start_of(i)`, so that the visitor can choose one loop for them
/// all. Runs come in no certain order.
template <class Visit>
class Traversal {
 public:
  static void over(const TypeMap& map, std::uint64_t position, std::uint64_t bytes, Visit visit) {
    walk({&map, position, bytes, {}}, visit);
  }

 private:
  struct Range {
    const TypeMap* map = nullptr;
    std::uint64_t position = 0;
    std::uint64_t bytes = 0;
    /// Where the map starts in memory, and where `position` is in the range being visited.
    RunStart start;
  };

  Traversal(Visit& visit, std::uint64_t bytes) : visit_(visit), half_(bytes / 2) {}

  /// Recurses only for parts that are at most half of a range, and loops for a larger one. So the
  /// depth is at most the logarithm of the bytes.
  static void walk(Range range, Visit& visit) {
    while (range.bytes != 0) {
      Traversal level(visit, range.bytes);
      if (const IndexedBlocks* list = range.map->blocks()) {
        level.blocks(range, *list);
      } else {
        level.pieces(range);
      }
      range = level.larger_half_;
    }
  }

  void pieces(Range range) {
    auto [index, skip] = range.map->find(range.position);
    for (; range.bytes != 0; ++index, skip = 0) {
      const TypeMap::Piece& piece = range.map->pieces()[index];
      const std::uint64_t bytes = std::min(range.bytes, piece.count * piece.unit.bytes - skip);
      if (piece.is_run()) {
        visit_(range.start.plus(piece.unit.offset + static_cast<std::int64_t>(skip), 0), bytes);
      } else {
        copies(piece, range.start, skip, bytes);
      }
      range.start.packed += bytes;
      range.bytes -= bytes;
    }
  }

  void blocks(Range range, const IndexedBlocks& list) {
    const TypeMap::Piece& piece = range.map->pieces().front();
    auto [index, skip] = range.map->find(range.position);
    for (; range.bytes != 0; ++index, skip = 0) {
      if (skip == 0 && !piece.unit.map) index = whole_runs(range, list, piece, index);
      if (range.bytes == 0) break;
      const std::uint64_t bytes =
          std::min(range.bytes, list.length(index) * piece.unit.bytes - skip);
      const RunStart start = range.start.plus(list.offset(index), 0);
      if (piece.unit.dense(piece.stride)) {
        visit_(start.plus(piece.unit.offset + static_cast<std::int64_t>(skip), 0), bytes);
      } else {
        copies(piece, start, skip, bytes);
      }
      range.start.packed += bytes;
      range.bytes -= bytes;
    }
  }

  /// Takes from `range` the blocks from `index` on that are one run each and lie wholly within it.
  /// Returns the index after them.
  std::size_t whole_runs(Range& range, const IndexedBlocks& list, const TypeMap::Piece& piece,
                         std::size_t index) {
    // Copies, which the visitor's stores cannot change.
    const ContentsArray lengths = list.lengths;
    const ContentsArray displacements = list.displacements;
    const std::int64_t scale = list.scale;
    const std::uint64_t unit_bytes = piece.unit.bytes;
    const bool dense = piece.unit.dense(piece.stride);
    const RunStart start = range.start.plus(piece.unit.offset, 0);

    std::uint64_t done = 0;
    if (list.uniform() && (dense || lengths[0] == 1)) {
      const std::uint64_t bytes = lengths[0] * unit_bytes;
      const std::uint64_t count = range.bytes / bytes;
      visit_(bytes, count, [=](std::uint64_t i) {
        return start.plus(displacements[index + i] * scale, i * bytes);
      });
      done = count * bytes;
      index += count;
    } else if (dense) {
      const Visit visit = visit_;
      for (const std::uint64_t room = range.bytes; done < room; ++index) {
        const std::uint64_t bytes = lengths[index] * unit_bytes;
        if (bytes > room - done) break;
        if (bytes != 0) visit(start.plus(displacements[index] * scale, done), bytes);
        done += bytes;
      }
    }
    range.start.packed += done;
    range.bytes -= done;
    return index;
  }

  /// Visits `bytes` bytes of the copies of a piece's unit, after the first `skip`.
  void copies(const TypeMap::Piece& piece, RunStart start, std::uint64_t skip,
              std::uint64_t bytes) {
    const TypeLayout& unit = piece.unit;
    start.offset += unit.offset;
    if (skip != 0) {
      const std::uint64_t within = skip % unit.bytes;
      const std::uint64_t head = std::min(bytes, unit.bytes - within);
      start = start.after(skip / unit.bytes, piece.stride, 0);
      part(unit, start, within, head);
      start = start.plus(piece.stride, head);
      bytes -= head;
    }
    const std::uint64_t whole = bytes / unit.bytes;
    if (!unit.map) {
      runs(start, unit.bytes, whole, piece.stride, unit.bytes);
    } else if (whole > 1 && unit.map->is_small_record()) {
      records(*unit.map, start, whole, piece.stride);
    } else {
      for (std::uint64_t i = 0; i < whole; ++i) {
        part(unit, start.after(i, piece.stride, unit.bytes), 0, unit.bytes);
      }
    }
    if (const std::uint64_t tail = bytes % unit.bytes; tail != 0) {
      part(unit, start.after(whole, piece.stride, unit.bytes), 0, tail);
    }
  }

  void part(const TypeLayout& unit, RunStart start, std::uint64_t skip, std::uint64_t bytes) {
    if (!unit.map) {
      visit_(start.plus(static_cast<std::int64_t>(skip), 0), bytes);
    } else if (bytes > half_) {
      larger_half_ = {unit.map.get(), skip, bytes, start};
    } else {
      walk({unit.map.get(), skip, bytes, start}, visit_);
    }
  }

  /// Member by member, so that a loop has runs of one size, over as many records as stay in cache.
  void records(const TypeMap& record, RunStart start, std::uint64_t count, std::int64_t stride) {
    constexpr std::uint64_t batch = 32;
    for (std::uint64_t done = 0; done < count; done += batch) {
      for (const TypeMap::Piece& member : record.pieces()) {
        const RunStart first =
            start.after(done, stride, record.size()).plus(member.unit.offset, member.position);
        for (std::uint64_t i = 0; i < member.count; ++i) {
          runs(first.after(i, member.stride, member.unit.bytes), member.unit.bytes,
               std::min(batch, count - done), stride, record.size());
        }
      }
    }
  }

  void runs(RunStart first, std::uint64_t bytes, std::uint64_t count, std::int64_t stride,
            std::uint64_t packed_stride) {
    visit_(bytes, count, [=](std::uint64_t i) { return first.after(i, stride, packed_stride); });
  }

  Visit& visit_;
  std::uint64_t half_;
  Range larger_half_;
};

}  // namespace venturi
