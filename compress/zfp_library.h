// The zfp library, loaded on first use and apart from any copy that the program has.
#pragma once

#include <zfp.h>

#include <memory>

namespace venturi {

struct ZfpLibrary {
  decltype(&::stream_open) open;
  decltype(&::stream_close) close;
  decltype(&::stream_rewind) rewind;
  decltype(&::zfp_compress) compress;
  decltype(&::zfp_decompress) decompress;
  /// Builds that differ in either write different streams.
  std::size_t word_bits;
  unsigned codec_version;
};

/// Null if it cannot be loaded.
const ZfpLibrary* zfp_library();

struct CloseBitstream {
  void operator()(bitstream* stream) const { zfp_library()->close(stream); }
};
using ZfpBitstream = std::unique_ptr<bitstream, CloseBitstream>;

}  // namespace venturi
