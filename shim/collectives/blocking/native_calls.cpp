#include "shim/collectives/blocking/native_calls.h"

namespace venturi {

NativeCalls::Key NativeCalls::Key::of(const Invocation& call) {
  Key key{.bytes = call.bytes, .in_place = call.in_place};
  if (is_reduction(call.collective())) {
    key.op = call.arguments.op;
    key.reduced_type = call.arguments.receive.type;
  }
  return key;
}

std::optional<int> NativeCalls::repeat(const Invocation& call) {
  const auto& by_size = known_[std::size_t(call.collective())];
  if (!by_size) return std::nullopt;
  const std::optional<Known>& known = (*by_size)[size_class(call.bytes) % size_classes];
  if (!known || known->key != Key::of(call) || !Learner::repeat_native(*known->race)) {
    return std::nullopt;
  }
  return known->rule;
}

void NativeCalls::remember(const Invocation& call, int rule, Learner::Cell& race) {
  auto& by_size = known_.at(std::size_t(call.collective()));
  if (!by_size) by_size = std::make_unique<std::array<std::optional<Known>, size_classes>>();
  by_size->at(size_class(call.bytes) % size_classes) = Known{Key::of(call), rule, &race};
}

}  // namespace venturi
