// The values that the ranks send.
#pragma once

#include <cstdint>
#include <span>

#include "tools/bench/case.h"

namespace venturi::bench {

/// Fills `values` with the case's endless data, from element `position` on.
void fill_data(const Case& c, std::uint64_t seed, std::uint64_t position, Bytes values);

void fill_identity(const Case& c, Bytes values);

/// Memory of the heap's alignment as values of a type.
template <class T>
std::span<T> as(Bytes bytes) {
  return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
}

template <class T>
std::span<const T> as(ConstBytes bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

}  // namespace venturi::bench
