// An array of vectors. `std::array` will not do: its constructor is compiled for the baseline, and
// so cannot inline that of a vector which needs more.
#if defined(VENTURI_VECTOR_ARRAY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VENTURI_VECTOR_ARRAY_INL_H
#undef VENTURI_VECTOR_ARRAY_INL_H
#else
#define VENTURI_VECTOR_ARRAY_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>

HWY_BEFORE_NAMESPACE();
namespace venturi::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class Vector, std::size_t Size>
struct VectorArray {
  Vector items[Size];

  // An implicit one would be compiled for the baseline too.
  HWY_INLINE VectorArray() {}
  HWY_INLINE Vector& operator[](std::size_t index) { return items[index]; }
  HWY_INLINE const Vector& operator[](std::size_t index) const { return items[index]; }
  HWY_INLINE Vector* begin() { return items; }
  HWY_INLINE Vector* end() { return items + Size; }
  [[nodiscard]] HWY_INLINE const Vector* begin() const { return items; }
  [[nodiscard]] HWY_INLINE const Vector* end() const { return items + Size; }
};

}  // namespace venturi::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
