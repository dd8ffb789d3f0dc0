// One rank's steps in one phase of a schedule. Where there is a step for every rank or node, they
// are computed when they are due, so that a plan's size does not grow with the job.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "algorithms/step.h"

namespace venturi {

class Phase {
 public:
  /// Owns all that it needs. A step of no bytes stands for none.
  using StepAt = std::function<Step(std::size_t)>;

  static constexpr std::size_t most_stored_steps = 512;

  void push_back(Step step);
  /// Appends `step_at(0)` to `step_at(count - 1)`.
  void append(std::size_t count, StepAt step_at);

  /// Counts the steps of no bytes that are computed on demand.
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  /// Valid while the phase is. Null for a step of no bytes.
  [[nodiscard]] std::shared_ptr<const Step> at(std::size_t index) const;

 private:
  struct Computed {
    std::size_t first = 0;
    std::size_t count = 0;
    std::size_t stored_before = 0;
    StepAt step_at;
  };

  std::vector<Step> stored_;
  std::vector<Computed> computed_;
  std::size_t size_ = 0;
};

}  // namespace venturi
