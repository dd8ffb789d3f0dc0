// The inside of a Workspace. It is left uninitialised, so only the pages in use are ever touched.
#pragma once

#include <lz4.h>

#include "compress/packed.h"
#include "compress/sample.h"
#include "compress/zfp_library.h"

namespace venturi {

template <std::size_t Size>
struct alignas(64) Buffer : std::array<std::byte, Size> {};

/// Room before and after a tile's codes, for the predictor's history and for whole vectors.
inline constexpr std::size_t code_margin = 64;

template <class Word>
struct alignas(64) TileCodes : std::array<Word, code_margin + tile_words + code_margin> {};

struct Workspace::Memory {
  TileCodes<std::uint32_t> codes32;
  TileCodes<std::uint64_t> codes64;
  /// A last tile that ends within a block.
  Buffer<tile_words * sizeof(std::uint64_t)> ragged_tile;
  /// For `Packing::notes_intervals`.
  std::array<Interval, max_chunk_bytes / (tile_words * sizeof(float)) + 1> intervals;
  Buffer<max_sample_bytes> sample;
  Buffer<max_sample_bytes + frame_slack_bytes> sample_frame;
  /// A packed frame's notes, which may pass the limit by one tile's.
  Buffer<max_chunk_bytes + 2 * sizeof(ragged_tile)> notes;
  /// A chunk in another form: shuffled, or as zfp sees it.
  Buffer<max_chunk_bytes> staging;
  /// The columns of a chunk of records, whose narrowest fields double in size.
  Buffer<2 * max_chunk_bytes> columns;
  LZ4_stream_t lz4;
  /// zfp takes up to 1.15 times its input.
  Buffer<max_chunk_bytes + max_chunk_bytes / 4> zfp_bits;
  ZfpBitstream zfp_bitstream;
};

}  // namespace venturi
