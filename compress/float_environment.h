// Keeps the program's floating-point settings and ours apart.
#pragma once

#include <cfenv>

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

}  // namespace venturi
