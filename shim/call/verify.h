// VENTURI_MODE=verify: an accelerated call also runs natively, and the results are compared.
#pragma once

#include <vector>

#include "shim/call/operation.h"

namespace venturi {

class Verification {
 public:
  /// Runs the native call, keeps its result, and puts the buffers back as they were.
  Verification(const Arguments& arguments, const Facts& facts, const Operation& operation,
               const Call& call, const std::optional<Reduction>& reduction);

  /// After the accelerated call: the largest difference. A broken promise stops the job.
  [[nodiscard]] double judge(const Action& action) const;

 private:
  void sum_magnitudes();
  template <class Real>
  [[nodiscard]] double judge_reals(const std::vector<std::byte>& actual, Bound bound) const;
  [[noreturn]] void fail(const std::string& what) const;

  const Arguments& arguments_;
  const Facts& facts_;
  const Operation& operation_;
  Call call_;
  bool rounds_ = false;
  std::vector<std::byte> expected_;
  /// Of a floating sum's terms.
  std::vector<std::byte> magnitudes_;
};

}  // namespace venturi
