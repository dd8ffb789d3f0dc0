// Times one encoding over a whole array.
#pragma once

#include "compress/codec.h"

namespace venturi {

struct Measurement {
  double ratio = 1;
  double encode_bytes_per_second = 0;
  double decode_bytes_per_second = 0;
};

/// Takes the best of several passes, in this thread's CPU time, and leaves the result in `decoded`.
Measurement measure(const Encoding& encoding, ConstBytes data, std::size_t chunk_bytes,
                    Bytes decoded);

}  // namespace venturi
