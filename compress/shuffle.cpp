#include "compress/shuffle.h"

#include "compress/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compress/shuffle.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compress/vector_array-inl.h"

HWY_BEFORE_NAMESPACE();
namespace venturi::HWY_NAMESPACE {

using ByteTag = hn::CappedTag<std::uint8_t, 16>;
inline constexpr std::size_t byte_lanes = hn::MaxLanes(ByteTag());

/// Transposes a matrix of bytes that has `Rows` rows. Each round of interleaving rotates the bits
/// of every byte's index by one.
template <std::size_t Rows, std::size_t Width>
HWY_INLINE void transpose([[maybe_unused]] VectorArray<hn::Vec<ByteTag>, Width>& vectors) {
#if HWY_TARGET != HWY_SCALAR
  HWY_UNROLL(4)
  for (std::size_t done = 1; done < Rows; done *= 2) {
    const auto before = vectors;
    for (std::size_t i = 0; i < Width / 2; ++i) {
      vectors[2 * i] = hn::InterleaveLower(ByteTag(), before[i], before[i + Width / 2]);
      vectors[2 * i + 1] = hn::InterleaveUpper(ByteTag(), before[i], before[i + Width / 2]);
    }
  }
#endif
}

template <std::size_t Width, bool ToPlanes>
void move_bytes(ConstBytes from, Bytes to) {
  const std::size_t count = from.size() / Width;
  const auto* source = reinterpret_cast<const std::uint8_t*>(from.data());
  auto* target = reinterpret_cast<std::uint8_t*>(to.data());
  std::size_t word = 0;
  for (; word + byte_lanes <= count; word += byte_lanes) {
    VectorArray<hn::Vec<ByteTag>, Width> vectors;
    for (std::size_t i = 0; i < Width; ++i) {
      const std::size_t at = ToPlanes ? word * Width + i * byte_lanes : i * count + word;
      vectors[i] = hn::LoadU(ByteTag(), source + at);
    }
    transpose<ToPlanes ? byte_lanes : Width>(vectors);
    for (std::size_t i = 0; i < Width; ++i) {
      const std::size_t at = ToPlanes ? i * count + word : word * Width + i * byte_lanes;
      hn::StoreU(vectors[i], ByteTag(), target + at);
    }
  }
  for (std::size_t in_words = word * Width; in_words < from.size(); ++in_words) {
    const std::size_t in_planes =
        in_words < count * Width ? in_words % Width * count + in_words / Width : in_words;
    to[ToPlanes ? in_planes : in_words] = from[ToPlanes ? in_words : in_planes];
  }
}

void move_on_target(std::size_t word_bytes, bool to_planes, ConstBytes from, Bytes to) {
  if (word_bytes == 2) (to_planes ? move_bytes<2, true> : move_bytes<2, false>)(from, to);
  if (word_bytes == 4) (to_planes ? move_bytes<4, true> : move_bytes<4, false>)(from, to);
  if (word_bytes == 8) (to_planes ? move_bytes<8, true> : move_bytes<8, false>)(from, to);
}

}  // namespace venturi::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace venturi {

HWY_EXPORT(move_on_target);

void shuffle(std::size_t word_bytes, ConstBytes words, Bytes planes) {
  HWY_DYNAMIC_DISPATCH(move_on_target)(word_bytes, true, words, planes);
}

void unshuffle(std::size_t word_bytes, ConstBytes planes, Bytes words) {
  HWY_DYNAMIC_DISPATCH(move_on_target)(word_bytes, false, planes, words);
}

}  // namespace venturi
#endif
