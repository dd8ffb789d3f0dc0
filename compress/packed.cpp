// A packed frame is: the format byte, the packing, a count of rows, the rows, the notes of each
// tile (a byte with its predictor and whether it has escapes, those, and its widths), and the bytes
// after the chunk's last whole word.
#include "compress/packed.h"

#include <algorithm>

#include "compress/targets.h"
#include "compress/workspace.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compress/packed.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compress/mappings-inl.h"
#include "compress/predictors-inl.h"
#include "compress/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace venturi::HWY_NAMESPACE {

template <class Map, class Word = typename Map::Word>
HWY_NOINLINE void snap_words(const Packing& packing, ConstBytes values, Bytes snapped) {
  const Map map(packing);
  for (std::size_t at = 0; at < values.size(); at += sizeof(Words<Word>)) {
    const auto words = load<Word>(&values[at]);
    const auto coded = map.encode(words);
    store<Word>(hn::IfThenElse(coded.fits, map.decode(coded.codes), words), &snapped[at]);
  }
}

/// The kernels of one mapping.
template <class Word>
struct Kernels {
  Word code_of_zero;
  std::size_t (*split)(const Packing&, ConstBytes, Word*, Word&, Writer&, Interval&);
  void (*restore_plain)(const Packing&, const Word*, Bytes);
  void (*merge)(const Packing&, const Word*, const ReadEscapes&, Word&, Bytes);
};

template <class Map, bool NotesInterval, class Encoder = Map>
inline constexpr Kernels<typename Map::Word> kernels_of{Map::code_of_zero,
                                                        split_tile<Encoder, NotesInterval>,
                                                        restore_plain_tile<Map>, merge_tile<Map>};

/// The relative mapping always notes intervals, which saves compiling two more kernels.
template <class Word>
Kernels<Word> kernels_for(const Packing& packing) {
  switch (packing.mapping) {
    case Mapping::absolute:
      return packing.notes_intervals
                 ? kernels_of<AbsoluteMapping<Word>, true, AbsoluteMapping<Word, false>>
                 : kernels_of<AbsoluteMapping<Word>, false>;
    case Mapping::fixed_point:
      return packing.notes_intervals
                 ? kernels_of<FixedPointMapping<Word>, true, FixedPointMapping<Word, false>>
                 : kernels_of<FixedPointMapping<Word>, false>;
    case Mapping::relative:
      return packing.exact || packing.tolerance.absolute > 0
                 ? kernels_of<RelativeMapping<Word>, true>
                 : kernels_of<RelativeMapping<Word>, true, RelativeMapping<Word, true>>;
    case Mapping::verbatim:
      break;
  }
  return kernels_of<VerbatimMapping<Word>, false>;
}

constexpr std::size_t blocks_for(std::size_t words) {
  return (words + block_words - 1) / block_words;
}

/// What encoding and decoding carry from one tile to the next.
template <class Word>
struct TileState {
  static constexpr std::size_t tile_bytes = tile_words * sizeof(Word);
  static constexpr std::size_t block_bytes = block_words * sizeof(Word);

  Kernels<Word> kernels;
  Word* codes;
  Word last_listed = 0;

  TileState(const Packing& packing, Workspace::Memory& memory)
      : kernels(kernels_for<Word>(packing)) {
    if constexpr (sizeof(Word) == 4) {
      codes = &memory.codes32[code_margin];
    } else {
      codes = &memory.codes64[code_margin];
    }
    std::fill(codes - 2, codes, kernels.code_of_zero);
  }

  /// Makes the last codes of these blocks the prediction for the next tile's first.
  void remember(std::size_t blocks) const {
    std::memmove(codes - 2, codes + blocks * block_words - 2, 2 * sizeof(Word));
  }

  static Bytes whole_blocks(std::size_t bytes, Workspace::Memory& memory) {
    return Bytes(memory.ragged_tile).first(blocks_for(bytes / sizeof(Word)) * block_bytes);
  }
};

/// Repeats the last element, which costs no bits, up to the end of the block.
template <class Word>
ConstBytes pad_tile(ConstBytes tile, std::size_t stride, Workspace::Memory& memory) {
  const Bytes padded = TileState<Word>::whole_blocks(tile.size(), memory);
  std::memcpy(padded.data(), tile.data(), tile.size());
  const std::size_t back = std::min(stride * sizeof(Word), tile.size());
  for (std::size_t at = tile.size(); at < padded.size(); at += sizeof(Word)) {
    store_as(&padded[at], load_as<Word>(&padded[at - back]));
  }
  return padded;
}

template <class Word>
std::size_t encode_words(const Packing& packing, ConstBytes chunk, Bytes frame,
                         Workspace::Memory& memory) {
  using State = TileState<Word>;
  Writer out(frame.data());
  out.put(Format::packed);
  write_packing(packing, out);
  Writer row_count = out;
  out.skip(sizeof(std::uint16_t));
  const std::size_t tail_bytes = chunk.size() % sizeof(Word);
  const std::size_t fixed_bytes = out.bytes_since(frame.data()) + tail_bytes;
  if (frame_limit(frame) < fixed_bytes + row_bytes) return 0;
  const std::size_t limit = std::min(frame_limit(frame), max_chunk_bytes) - fixed_bytes;

  State state(packing, memory);
  const Word origin = state.kernels.code_of_zero;
  PredictorChoice<Word> choice(origin, packing.stride);
  RowWriter<Word> rows(out.position());
  Writer notes(memory.notes.data());
  Interval* interval = memory.intervals.data();
  for (ConstBytes rest = chunk.first(chunk.size() - tail_bytes); !rest.empty();) {
    const std::byte* const tile_start = rest.data();
    ConstBytes tile = rest.first(std::min(rest.size(), State::tile_bytes));
    rest = rest.subspan(tile.size());
    if (tile.size() % State::block_bytes != 0) tile = pad_tile<Word>(tile, packing.stride, memory);
    std::byte* const first_note = notes.position();
    const std::size_t count =
        state.kernels.split(packing, tile, state.codes, state.last_listed, notes, *interval++);
    const std::size_t blocks = blocks_for(count);
    for (Word* pad = state.codes + count; pad < state.codes + blocks * block_words; ++pad) {
      *pad = *(pad - packing.stride);
    }
    const auto predictor = static_cast<std::uint8_t>(choice.next(state.codes, blocks));
    *first_note |= std::byte{predictor} << 1;
    const auto upcoming = reinterpret_cast<std::uintptr_t>(tile_start) +
                          std::max(packing.cached_bytes, State::tile_bytes);
    if (!packers<Word>[predictor](state.codes, blocks, origin, rows, notes, limit, upcoming) ||
        rows.bytes() + notes.bytes_since(memory.notes.data()) > limit) {
      return 0;
    }
    state.remember(blocks);
  }
  rows.flush();
  static_assert(max_chunk_bytes / row_bytes <= UINT16_MAX);
  row_count.put(static_cast<std::uint16_t>(rows.bytes() / row_bytes));
  out.skip(rows.bytes());
  out.append({memory.notes.data(), notes.position()});
  out.append(chunk.last(tail_bytes));
  return out.bytes_since(frame.data());
}

template <class Word>
bool decode_tile(const Packing& packing, TileState<Word>& state, RowReader<Word>& rows,
                 Reader& notes, Bytes tile) {
  const unsigned first_note = notes.get<std::uint8_t>();
  if (first_note >> 1 >= unpackers<Word>.size()) return false;
  const auto unpack = unpackers<Word>[first_note >> 1];
  const Word origin = state.kernels.code_of_zero;
  const auto destination = reinterpret_cast<std::uintptr_t>(tile.data());
  std::size_t count = tile.size() / sizeof(Word);
  if ((first_note & 1) == 0) {
    if (!unpack(state.codes, blocks_for(count), origin, rows, notes, destination)) return false;
    state.kernels.restore_plain(packing, state.codes, tile);
  } else {
    const auto escapes = read_escapes(notes, blocks_for(count), sizeof(Word));
    if (!escapes) return false;
    for (const BlockMask mask : escapes->masks) count -= hwy::PopCount(mask);
    if (!unpack(state.codes, blocks_for(count), origin, rows, notes, destination)) return false;
    state.kernels.merge(packing, state.codes, *escapes, state.last_listed, tile);
  }
  state.remember(blocks_for(count));
  return true;
}

template <class Word>
bool decode_words(const Packing& packing, Reader body, Bytes chunk, Workspace::Memory& memory) {
  using State = TileState<Word>;
  RowReader<Word> rows(body.take(body.get<std::uint16_t>() * row_bytes));
  State state(packing, memory);
  while (chunk.size() >= sizeof(Word)) {
    const Bytes tile =
        chunk.first(std::min(chunk.size() / sizeof(Word) * sizeof(Word), State::tile_bytes));
    const bool ragged = tile.size() % State::block_bytes != 0;
    const Bytes padded = ragged ? State::whole_blocks(tile.size(), memory) : tile;
    if (!decode_tile(packing, state, rows, body, padded)) return false;
    if (ragged) std::memcpy(tile.data(), padded.data(), tile.size());
    chunk = chunk.subspan(tile.size());
  }
  if (body.failed() || !rows.in_last_row() || body.rest().size() != chunk.size()) return false;
  Writer(chunk.data()).append(body.rest());
  return true;
}

template <class Word>
void snap_all(const Packing& packing, ConstBytes values, Bytes snapped) {
  const auto kernel = packing.mapping == Mapping::absolute ? snap_words<AbsoluteMapping<Word>>
                      : packing.mapping == Mapping::fixed_point
                          ? snap_words<FixedPointMapping<Word>>
                          : snap_words<RelativeMapping<Word>>;
  const std::size_t in_rows = values.size() / row_bytes * row_bytes;
  kernel(packing, values.first(in_rows), snapped);

  const ConstBytes rest = values.subspan(in_rows);
  const std::size_t in_words = rest.size() / sizeof(Word) * sizeof(Word);
  std::array<std::byte, row_bytes> row{};
  Writer(row.data()).append(rest.first(in_words));
  kernel(packing, row, row);
  Writer(&row[in_words]).append(rest.subspan(in_words));
  Writer(snapped.data() + in_rows).append(Bytes(row).first(rest.size()));
}

std::size_t encode_on_target(const Packing& packing, ConstBytes chunk, Bytes frame,
                             Workspace::Memory& memory) {
  return packing.word_bytes == 4 ? encode_words<std::uint32_t>(packing, chunk, frame, memory)
                                 : encode_words<std::uint64_t>(packing, chunk, frame, memory);
}

bool decode_on_target(const Packing& packing, Reader body, Bytes chunk, Workspace::Memory& memory) {
  return packing.word_bytes == 4 ? decode_words<std::uint32_t>(packing, body, chunk, memory)
                                 : decode_words<std::uint64_t>(packing, body, chunk, memory);
}

void snap_on_target(const Packing& packing, ConstBytes values, Bytes snapped) {
  (packing.word_bytes == 4 ? snap_all<std::uint32_t> : snap_all<std::uint64_t>)(packing, values,
                                                                                snapped);
}

const char* name_of_target() { return hwy::TargetName(HWY_TARGET); }

}  // namespace venturi::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace venturi {

HWY_EXPORT(encode_on_target);
HWY_EXPORT(decode_on_target);
HWY_EXPORT(snap_on_target);
HWY_EXPORT(name_of_target);

std::size_t encode_packed(const Packing& packing, ConstBytes chunk, Bytes frame,
                          Workspace::Memory& memory) {
  return HWY_DYNAMIC_DISPATCH(encode_on_target)(packing, chunk, frame, memory);
}

bool decode_packed(Reader body, Bytes chunk, Workspace::Memory& memory) {
  const auto packing = read_packing(body);
  return packing && HWY_DYNAMIC_DISPATCH(decode_on_target)(*packing, body, chunk, memory);
}

void snap_to_grid(const Packing& packing, ConstBytes values, Bytes snapped) {
  HWY_DYNAMIC_DISPATCH(snap_on_target)(packing, values, snapped);
}

std::string_view instruction_set() { return HWY_DYNAMIC_DISPATCH(name_of_target)(); }

}  // namespace venturi
#endif
