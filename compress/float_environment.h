// Keeps the program's floating-point settings and ours apart.
#pragma once

#include <cfenv>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace venturi {

/// While it lives nothing traps; afterwards the settings and the flags are as they were.
class FloatEnvironment {
 public:
  enum class Rounding { standard, as_program };

  explicit FloatEnvironment(Rounding rounding = Rounding::standard) {
    std::feholdexcept(&saved_);
    if (rounding == Rounding::standard) std::fesetenv(FE_DFL_ENV);
  }
  ~FloatEnvironment() { std::fesetenv(&saved_); }
  FloatEnvironment(const FloatEnvironment&) = delete;
  FloatEnvironment& operator=(const FloatEnvironment&) = delete;

 private:
  std::fenv_t saved_{};
};

#ifdef __x86_64__
/// The standard environment for code without `long double`. It leaves out the x87 unit, whose state
/// takes as long to swap as several kilobytes take to encode.
class VectorEnvironment {
 public:
  VectorEnvironment() : saved_(_mm_getcsr()) {
    if ((saved_ & ~_MM_EXCEPT_MASK) != standard) _mm_setcsr(standard);
  }
  ~VectorEnvironment() {
    if (_mm_getcsr() != saved_) _mm_setcsr(saved_);
  }
  VectorEnvironment(const VectorEnvironment&) = delete;
  VectorEnvironment& operator=(const VectorEnvironment&) = delete;

 private:
  static constexpr unsigned standard = _MM_MASK_MASK;
  unsigned saved_;
};
#else
using VectorEnvironment = FloatEnvironment;
#endif

}  // namespace venturi
