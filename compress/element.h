// How the codecs see an element: as one or two words.
#pragma once

#include <limits>
#include <type_traits>

#include "compress/codec.h"

namespace venturi {

constexpr std::uint8_t word_bytes_of(Element element) {
  constexpr std::array<std::uint8_t, 8> bytes{1, 2, 4, 8, 4, 8, 4, 8};
  return bytes[static_cast<std::size_t>(element)];
}

constexpr std::uint8_t words_per_element(Element element) { return is_complex(element) ? 2 : 1; }

/// The floating type that has the size of the unsigned `Word`.
template <class Word>
using Real = std::conditional_t<sizeof(Word) == sizeof(float), float, double>;

template <class Word>
inline constexpr int word_bits = std::numeric_limits<Word>::digits;

template <class Word>
inline constexpr int mantissa_bits = std::numeric_limits<Real<Word>>::digits - 1;

template <class Word>
inline constexpr Word sign_bit = Word{1} << (word_bits<Word> - 1);

}  // namespace venturi
