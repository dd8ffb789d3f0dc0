// After the format byte: the layout, the bytes before the first whole record and after the last,
// and for each column a size and a constant or packed frame. A column that did not shrink has its
// own size, and no frame around it. Fields of under 4 bytes are widened to 4, with their sign.
#include "compress/columns.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "compress/constant.h"
#include "compress/element.h"
#include "compress/grid.h"
#include "compress/lossless.h"
#include "compress/workspace.h"

namespace venturi {
namespace {

template <std::size_t FieldBytes>
using ColumnWord = std::conditional_t<FieldBytes == 8, std::int64_t, std::int32_t>;

template <std::size_t FieldBytes>
void gather_fields(const std::byte* field, std::size_t record_bytes, Bytes words) {
  using Word = ColumnWord<FieldBytes>;
  constexpr int spare_bits = 8 * (sizeof(Word) - FieldBytes);
  const std::size_t count = words.size() / sizeof(Word);
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; ++i) {
    std::make_unsigned_t<Word> bits = 0;
    std::memcpy(&bits, field + i * record_bytes, FieldBytes);
    store_as(words.data() + i * sizeof(Word), static_cast<Word>(bits << spare_bits) >> spare_bits);
  }
}

template <std::size_t FieldBytes>
void scatter_fields(std::byte* field, std::size_t record_bytes, ConstBytes words) {
  constexpr std::size_t word_bytes = sizeof(ColumnWord<FieldBytes>);
  const std::size_t count = words.size() / word_bytes;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; ++i) {
    std::memcpy(field + i * record_bytes, words.data() + i * word_bytes, FieldBytes);
  }
}

/// Indexed by the field's size modulo 8.
constexpr std::array field_gatherers{gather_fields<8>, gather_fields<1>, gather_fields<2>,
                                     gather_fields<3>, gather_fields<4>};
constexpr std::array field_scatterers{scatter_fields<8>, scatter_fields<1>, scatter_fields<2>,
                                      scatter_fields<3>, scatter_fields<4>};

/// The columns of a chunk's whole records, one after the other in the workspace.
class Columns {
 public:
  Columns(RecordLayout layout, std::size_t chunk_bytes, Workspace::Memory& memory)
      : layout_(layout),
        records_((chunk_bytes - layout.offset) / layout.record_bytes),
        word_bytes_(std::max<std::size_t>(layout.column_bytes, sizeof(std::int32_t))),
        room_(memory.columns) {}

  [[nodiscard]] Bytes operator[](std::size_t column) const {
    return room_.subspan(column * records_ * word_bytes_, records_ * word_bytes_);
  }
  /// Where the last whole record ends in the chunk.
  [[nodiscard]] std::size_t end() const { return layout_.offset + records_ * layout_.record_bytes; }

  void gather(ConstBytes chunk) const { move(field_gatherers, chunk.data()); }
  void scatter(Bytes chunk) const { move(field_scatterers, chunk.data()); }

 private:
  /// A few records at a time, which stay in the L1 cache from one column to the next.
  template <class Movers, class Byte>
  void move(const Movers& movers, Byte* chunk) const {
    constexpr std::size_t batch = 128;
    const std::size_t columns = layout_.columns();
    for (std::size_t first = 0; first < records_; first += batch) {
      Byte* record = chunk + layout_.offset + first * layout_.record_bytes;
      const std::size_t count = std::min(batch, records_ - first);
      for (std::size_t column = 0; column < columns; ++column) {
        movers[layout_.bytes_of_column(column) % 8](
            record + column * layout_.column_bytes, layout_.record_bytes,
            (*this)[column].subspan(first * word_bytes_, count * word_bytes_));
      }
    }
  }

  RecordLayout layout_;
  std::size_t records_;
  std::size_t word_bytes_;
  Bytes room_;
};

bool is_valid(RecordLayout layout, std::size_t chunk_bytes) {
  const std::size_t width = layout.column_bytes;
  const bool fits = width == 4 || ((width == 2 || width == 8) && layout.record_bytes % width == 0);
  return fits && layout.record_bytes > width && layout.record_bytes <= max_record_bytes &&
         layout.offset < layout.record_bytes &&
         std::size_t{layout.offset} + layout.record_bytes <= chunk_bytes;
}

/// The size of the column's frame, or zero if it would pass `frame_limit(frame)` or not shrink.
std::size_t encode_column(const Encoding& encoding, const Tolerance& tolerance, ConstBytes column,
                          Bytes frame, Workspace::Memory& memory) {
  frame = frame.first(std::min(frame.size(), column.size() - 1 + frame_slack_bytes));
  if (const std::size_t bytes = encode_constant(column, frame)) return bytes;
  const auto packing =
      plan_column(encoding.element, grid_for(encoding, tolerance, column, memory), column, memory);
  return packing ? encode_packed(*packing, column, frame, memory) : 0;
}

bool decode_column(ConstBytes frame, Bytes column, Workspace::Memory& memory) {
  if (frame.size() == column.size()) {
    Writer(column.data()).append(frame);
    return true;
  }
  Reader body(frame);
  const auto format = body.get<Format>();
  return format == Format::constant
             ? decode_constant(body, column)
             : format == Format::packed && decode_packed(body, column, memory);
}

}  // namespace

std::size_t encode_columns(const Encoding& encoding, const Tolerance& tolerance,
                           const ColumnPlan& plan, ConstBytes chunk, Bytes frame,
                           Workspace::Memory& memory) {
  const auto limit =
      static_cast<std::size_t>(plan.largest_share * static_cast<double>(chunk.size()));
  frame = frame.first(std::min(frame.size(), limit + frame_slack_bytes));
  const RecordLayout layout = plan.records.layout;
  const Columns columns(layout, chunk.size(), memory);
  columns.gather(chunk);
  // The header fits into the slack, whatever the limit.
  Writer out(frame.data());
  out.put(Format::columns);
  out.put(layout);
  out.append(chunk.first(layout.offset));
  out.append(chunk.subspan(columns.end()));
  for (std::size_t i = 0; i < layout.columns(); ++i) {
    Writer size = out;
    out.skip(sizeof(std::uint32_t));
    if (out.bytes_since(frame.data()) >= frame_limit(frame)) return 0;
    const Bytes room = frame.subspan(out.bytes_since(frame.data()));
    std::size_t bytes = encode_column(encoding, tolerance, columns[i], room, memory);
    if (bytes == 0) {
      bytes = columns[i].size();
      if (bytes > frame_limit(room)) return 0;
      Writer(room.data()).append(columns[i]);
    }
    size.put(static_cast<std::uint32_t>(bytes));
    out.skip(bytes);
  }
  return out.bytes_since(frame.data());
}

bool decode_columns(Reader body, Bytes chunk, Workspace::Memory& memory) {
  const auto layout = body.get<RecordLayout>();
  if (!is_valid(layout, chunk.size())) return false;
  const Columns columns(layout, chunk.size(), memory);
  Writer(chunk.data()).append(body.take(layout.offset));
  Writer(chunk.data() + columns.end()).append(body.take(chunk.size() - columns.end()));
  for (std::size_t i = 0; i < layout.columns(); ++i) {
    if (!decode_column(body.take(body.get<std::uint32_t>()), columns[i], memory)) return false;
  }
  columns.scatter(chunk);
  return !body.failed() && body.rest().empty();
}

}  // namespace venturi
