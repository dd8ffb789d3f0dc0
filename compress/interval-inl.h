// The least and the greatest of the values that a loop sees.
#if defined(VENTURI_INTERVAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VENTURI_INTERVAL_INL_H
#undef VENTURI_INTERVAL_INL_H
#else
#define VENTURI_INTERVAL_INL_H
#endif

#include "compress/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace venturi::HWY_NAMESPACE {

/// It leaves out NaN. `Turns` calls in a row do not wait for each other.
template <class Word, std::size_t Turns>
class RunningInterval {
 public:
  HWY_INLINE RunningInterval() {
    constexpr auto infinity = std::numeric_limits<Real<Word>>::infinity();
    for (auto& lowest : lowest_) lowest = hn::Set(real, infinity);
    for (auto& highest : highest_) highest = hn::Set(real, -infinity);
  }

  HWY_INLINE void add(std::size_t turn, Reals<Word> values) {
    auto& lowest = lowest_[turn % Turns];
    auto& highest = highest_[turn % Turns];
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE4
    // These instructions give their second operand if the first is NaN.
    lowest = hn::Min(values, lowest);
    highest = hn::Max(values, highest);
#else
    lowest = hn::IfThenElse(hn::Lt(values, lowest), values, lowest);
    highest = hn::IfThenElse(hn::Gt(values, highest), values, highest);
#endif
  }

  [[nodiscard]] HWY_INLINE Interval result() const {
    auto lowest = lowest_[0];
    auto highest = highest_[0];
    for (std::size_t turn = 1; turn < Turns; ++turn) {
      lowest = hn::Min(lowest, lowest_[turn]);
      highest = hn::Max(highest, highest_[turn]);
    }
    return {hn::GetLane(hn::MinOfLanes(real, lowest)), hn::GetLane(hn::MaxOfLanes(real, highest))};
  }

 private:
  static constexpr RealTag<Word> real{};

  VectorArray<Reals<Word>, Turns> lowest_;
  VectorArray<Reals<Word>, Turns> highest_;
};

/// For a loop that needs none.
template <class Word>
struct NoInterval {
  HWY_INLINE void add(std::size_t, Reals<Word>) {}
  [[nodiscard]] HWY_INLINE Interval result() const { return {}; }
};

}  // namespace venturi::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
