#include "algorithms/phase.h"

#include <algorithm>

namespace venturi {

void Phase::push_back(Step step) {
  if (step.bytes == 0) return;
  stored_.push_back(std::move(step));
  ++size_;
}

void Phase::append(std::size_t count, StepAt step_at) {
  if (stored_.size() + count <= most_stored_steps) {
    for (std::size_t i = 0; i < count; ++i) push_back(step_at(i));
  } else if (count > 0) {
    computed_.push_back({size_, count, stored_.size(), std::move(step_at)});
    size_ += count;
  }
}

std::shared_ptr<const Step> Phase::at(std::size_t index) const {
  const auto after = std::ranges::upper_bound(computed_, index, {}, &Computed::first);
  if (after != computed_.begin()) {
    const Computed& run = *(after - 1);
    index -= run.first;
    if (index < run.count) {
      Step step = run.step_at(index);
      return step.bytes == 0 ? nullptr : std::make_shared<const Step>(std::move(step));
    }
    index += run.stored_before - run.count;
  }
  return {std::shared_ptr<void>(), &stored_[index]};
}

}  // namespace venturi
