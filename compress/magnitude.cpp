#include <algorithm>

#include "compress/float_environment.h"
#include "compress/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compress/magnitude.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compress/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace venturi::HWY_NAMESPACE {

template <class Word>
double largest_below(double ceiling, ConstBytes values) {
  const RealTag<Word> real;
  const auto limit = hn::Set(real, static_cast<Real<Word>>(ceiling));
  // Several maxima, so that none waits for the one before.
  VectorArray<Reals<Word>, 4> maxima;
  for (auto& maximum : maxima) maximum = hn::Zero(real);

  std::array<std::byte, sizeof maxima> tail{};
  const std::size_t in_vectors = values.size() / tail.size() * tail.size();
  const std::size_t in_words = values.size() / sizeof(Word) * sizeof(Word);
  Writer(tail.data()).append(values.subspan(in_vectors, in_words - in_vectors));
  for (const ConstBytes part : {values.first(in_vectors), ConstBytes(tail)}) {
    for (const std::byte* next = part.data(); next != part.data() + part.size();) {
      HWY_UNROLL(4)
      for (auto& maximum : maxima) {
        const auto size = hn::Abs(hn::BitCast(real, load<Word>(next)));
        maximum = hn::Max(maximum, hn::IfThenElseZero(hn::Lt(size, limit), size));
        next += sizeof maximum;
      }
    }
  }
  const auto all = hn::Max(hn::Max(maxima[0], maxima[1]), hn::Max(maxima[2], maxima[3]));
  return hn::GetLane(hn::MaxOfLanes(real, all));
}

HWY_NOINLINE double largest_on_target(Element element, ConstBytes values, double ceiling) {
  return is_single(element) ? largest_below<std::uint32_t>(ceiling, values)
                            : largest_below<std::uint64_t>(ceiling, values);
}

}  // namespace venturi::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace venturi {

HWY_EXPORT(largest_on_target);

double largest_magnitude(Element element, ConstBytes values, double ceiling) {
  if (!is_floating(element)) return 0;
  const VectorEnvironment environment;
  return HWY_DYNAMIC_DISPATCH(largest_on_target)(element, values, ceiling);
}

}  // namespace venturi
#endif
