// The instruction sets that the kernels are compiled for. Include it before any Highway header.
#pragma once

// The format has rows of 256 bits, so wider and scalable vectors would add only compile time.
// `HWY_NEON << 1` is NEON without AES, which Highway 1.0.3 has no name for.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX2 | HWY_SSE4 | HWY_NEON | (HWY_NEON << 1) | HWY_EMU128 | HWY_SCALAR))

// Keep the portable target even where a better one is certain, so that tests can compare them.
#define HWY_COMPILE_ALL_ATTAINABLE
