#include "shim/datatype/pack.h"

#include <array>
#include <cstring>
#include <type_traits>

#include "shim/datatype/traversal.h"

namespace venturi {
namespace {

/// Copies from `width` to twice `width` bytes without a call, as two moves that may overlap.
template <std::size_t width>
struct ShortCopy {
  std::size_t bytes;

  void operator()(const std::byte* from, std::byte* to) const {
    std::array<std::byte, width> head;
    std::array<std::byte, width> tail;
    std::memcpy(head.data(), from, width);
    std::memcpy(tail.data(), from + bytes - width, width);
    std::memcpy(to, head.data(), width);
    std::memcpy(to + bytes - width, tail.data(), width);
  }
};

/// Copies a single value, which many runs are, in one move.
template <std::size_t width>
struct ValueCopy {
  void operator()(const std::byte* from, std::byte* to) const {
    std::array<std::byte, width> value;
    std::memcpy(value.data(), from, width);
    std::memcpy(to, value.data(), width);
  }
};

struct LongCopy {
  std::size_t bytes;

  void operator()(const std::byte* from, std::byte* to) const { std::memmove(to, from, bytes); }
};

template <bool packing>
struct CopyRuns {
  std::uintptr_t base;
  std::conditional_t<packing, std::byte*, const std::byte*> packed;

  /// With few branches, since the sizes of single runs are hard to predict.
  [[gnu::always_inline]] void operator()(RunStart start, std::size_t bytes) const {
    if (bytes > 32) return one(LongCopy{bytes}, start);
    if (bytes > 16) return one(ShortCopy<16>{bytes}, start);
    if (bytes >= 8) return one(ShortCopy<8>{bytes}, start);
    if (bytes >= 4) return one(ShortCopy<4>{bytes}, start);
    if (bytes >= 2) return one(ShortCopy<2>{bytes}, start);
    one(ValueCopy<1>{}, start);
  }

  template <class StartOf>
  void operator()(std::size_t bytes, std::uint64_t count, StartOf start_of) const {
    if (bytes > 32) return each(LongCopy{bytes}, count, start_of);
    if (bytes == 8) return each(ValueCopy<8>{}, count, start_of);
    if (bytes == 16) return each(ValueCopy<16>{}, count, start_of);
    if (bytes == 4) return each(ValueCopy<4>{}, count, start_of);
    if (bytes > 16) return each(ShortCopy<16>{bytes}, count, start_of);
    if (bytes > 8) return each(ShortCopy<8>{bytes}, count, start_of);
    if (bytes > 4) return each(ShortCopy<4>{bytes}, count, start_of);
    if (bytes > 1) return each(ShortCopy<2>{bytes}, count, start_of);
    each(ValueCopy<1>{}, count, start_of);
  }

  template <class Copy, class StartOf>
  void each(Copy copy, std::uint64_t count, StartOf start_of) const {
    // A store of bytes could change the members, which would then be read again for each run.
    const CopyRuns local = *this;
    for (std::uint64_t i = 0; i < count; ++i) local.one(copy, start_of(i));
  }

  template <class Copy>
  void one(Copy copy, RunStart start) const {
    auto* const memory = reinterpret_cast<std::byte*>(base + start.offset);
    if constexpr (packing) {
      copy(memory, packed + start.packed);
    } else {
      copy(packed + start.packed, memory);
    }
  }
};

}  // namespace

void pack(const TypeMap& map, std::uintptr_t base, std::uint64_t position, Bytes into) {
  Traversal<CopyRuns<true>>::over(map, position, into.size(), {base, into.data()});
}

void unpack(const TypeMap& map, std::uintptr_t base, std::uint64_t position, ConstBytes from) {
  Traversal<CopyRuns<false>>::over(map, position, from.size(), {base, from.data()});
}

}  // namespace venturi
