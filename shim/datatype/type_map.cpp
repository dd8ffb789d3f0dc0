#include "shim/datatype/type_map.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace venturi {
namespace {

/// A map of so few pieces is cheaper to copy into another than to step into.
constexpr std::size_t few_pieces = 16;

/// The most that a small record has.
constexpr std::uint64_t record_runs = 32;
constexpr std::uint64_t record_bytes = 512;

/// Calls `visit(offset, length)` for the blocks, joining those that continue the one before.
template <class Visit>
void for_each_joined(const IndexedBlocks& blocks, std::int64_t extent, Visit visit) {
  std::int64_t start = 0;
  std::uint64_t length = 0;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (blocks.length(i) == 0) continue;
    if (blocks.offset(i) != start + static_cast<std::int64_t>(length) * extent) {
      if (length != 0) visit(start, length);
      start = blocks.offset(i);
      length = 0;
    }
    length += blocks.length(i);
  }
  if (length != 0) visit(start, length);
}

}  // namespace

TypeMap::TypeMap(IndexedBlocks blocks, const TypeLayout& unit, std::int64_t extent) {
  std::size_t joined = 0;
  for_each_joined(blocks, extent, [&](std::int64_t, std::uint64_t) { ++joined; });
  const std::size_t list_bytes =
      blocks.lengths.bytes().size() + blocks.displacements.bytes().size();
  if (joined <= std::max(few_pieces, list_bytes / sizeof(Piece))) {
    pieces_.reserve(joined);
    for_each_joined(blocks, extent, [&](std::int64_t offset, std::uint64_t length) {
      append(offset, length, extent, unit);
    });
    return;
  }

  std::vector<std::uint64_t> positions;
  if (blocks.uniform()) {
    size_ = blocks.size() * blocks.length(0) * unit.bytes;
  } else {
    positions.reserve(blocks.size() / IndexedList::interval + 1);
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      if (i % IndexedList::interval == 0) positions.push_back(size_);
      size_ += blocks.length(i) * unit.bytes;
    }
  }
  pieces_.push_back({.unit = unit, .stride = extent});
  list_ = std::make_shared<const IndexedList>(IndexedList{std::move(blocks), std::move(positions)});
}

void TypeMap::append(std::int64_t offset, std::uint64_t count, std::int64_t stride,
                     const TypeLayout& unit) {
  if (count == 0 || unit.bytes == 0) return;
  if (unit.map && !unit.map->list_) {
    const std::vector<Piece>& inner = unit.map->pieces_;
    const Piece& only = inner.front();
    if (inner.size() == 1 && stride == static_cast<std::int64_t>(only.count) * only.stride) {
      append_piece(offset + unit.offset, count * only.count, only.stride, only.unit);
      return;
    }
    if (pieces_.size() + count * inner.size() <= few_pieces) {
      for (std::int64_t i = 0; i < static_cast<std::int64_t>(count); ++i) {
        for (const Piece& piece : inner) {
          append_piece(offset + i * stride + unit.offset, piece.count, piece.stride, piece.unit);
        }
      }
      return;
    }
  }
  append_piece(offset, count, stride, unit);
}

void TypeMap::append_piece(std::int64_t offset, std::uint64_t count, std::int64_t stride,
                           const TypeLayout& unit) {
  const std::int64_t start = offset + unit.offset;
  const std::uint64_t bytes = count * unit.bytes;
  if (unit.map || (count > 1 && !unit.dense(stride))) {
    pieces_.push_back({{start, unit.bytes, unit.map}, count, stride, size_});
  } else if (Piece* last = pieces_.empty() ? nullptr : &pieces_.back();
             last != nullptr && last->is_run() &&
             last->unit.offset + static_cast<std::int64_t>(last->unit.bytes) == start) {
    last->unit.bytes += bytes;
  } else {
    pieces_.push_back({{start, bytes, nullptr}, 1, 0, size_});
  }
  size_ += bytes;
}

TypeLayout TypeMap::share() && {
  if (size_ == 0) return {};
  if (!list_ && pieces_.size() == 1 && pieces_.front().count == 1) return pieces_.front().unit;

  std::uint64_t runs = 0;
  bool nested = list_ != nullptr;
  for (const Piece& piece : pieces_) {
    runs += piece.count;
    nested = nested || piece.unit.map;
  }
  small_record_ = !nested && runs <= record_runs && size_ <= record_bytes;
  pieces_.shrink_to_fit();
  const std::uint64_t bytes = size_;
  return {0, bytes, std::shared_ptr<TypeMap>(new TypeMap(std::move(*this)), destroy)};
}

/// The maps that a map was the last to use queue behind it, so that no destructor runs in another.
void TypeMap::destroy(TypeMap* map) {
  static thread_local TypeMap* queue = nullptr;
  static thread_local bool destroying = false;
  map->next_to_destroy_ = std::exchange(queue, map);
  if (std::exchange(destroying, true)) return;
  while (queue != nullptr) delete std::exchange(queue, queue->next_to_destroy_);
  destroying = false;
}

TypeMap::Cursor TypeMap::find(std::uint64_t position) const {
  if (position == 0 && !list_) return {};
  if (!list_) {
    const auto piece = std::ranges::upper_bound(pieces_, position, {}, &Piece::position) - 1;
    return {static_cast<std::size_t>(piece - pieces_.begin()), position - piece->position};
  }
  const auto& [blocks, positions] = *list_;
  const auto bytes_of = [&list = blocks, this](std::size_t block) {
    return list.length(block) * pieces_.front().unit.bytes;
  };
  if (blocks.uniform()) return {position / bytes_of(0), position % bytes_of(0)};
  const auto known = std::ranges::upper_bound(positions, position) - 1;
  Cursor cursor{(known - positions.begin()) * IndexedList::interval, position - *known};
  while (cursor.skip >= bytes_of(cursor.index)) cursor.skip -= bytes_of(cursor.index++);
  return cursor;
}

std::optional<std::int64_t> TypeMap::find_run(std::uint64_t position, std::uint64_t bytes) const {
  if (position >= size_) return std::nullopt;
  std::int64_t offset = 0;
  for (const TypeMap* map = this; map != nullptr;) {
    const auto [index, skip] = map->find(position);
    const IndexedBlocks* blocks = map->blocks();
    const Piece& piece = map->pieces_[blocks != nullptr ? 0 : index];
    offset += piece.unit.offset + (blocks != nullptr ? blocks->offset(index) : 0);
    std::uint64_t room = piece.unit.bytes;
    if (blocks != nullptr && piece.unit.dense(piece.stride)) room *= blocks->length(index);
    position = skip % room;
    if (position + bytes > room) return std::nullopt;
    offset += static_cast<std::int64_t>(skip / room) * piece.stride;
    map = piece.unit.map.get();
  }
  return offset + static_cast<std::int64_t>(position);
}

bool TypeMap::operator<(const TypeMap& other) const {
  const auto list_key = [](const TypeMap& map) {
    const IndexedBlocks list = map.list_ ? map.list_->blocks : IndexedBlocks{};
    return std::tuple(map.size_, list.size(), list.lengths.size(), list.scale, list.lengths.bytes(),
                      list.displacements.bytes());
  };
  const auto piece_key = [](const Piece& piece) {
    return std::tuple(piece.unit.offset, piece.unit.bytes, piece.count, piece.stride,
                      reinterpret_cast<std::uintptr_t>(piece.unit.map.get()));
  };
  if (const auto order = list_key(*this) <=> list_key(other); std::is_neq(order))
    return std::is_lt(order);
  return std::ranges::lexicographical_compare(pieces_, other.pieces_, {}, piece_key, piece_key);
}

}  // namespace venturi
