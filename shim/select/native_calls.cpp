#include "shim/select/native_calls.h"

#include <algorithm>

namespace venturi {
namespace {

void for_each_edge_block(const Invocation& call, auto visit) {
  if (!is_routed_by_edge(call.collective())) return;
  for (const Layout* layout : {&call.send, &call.receive}) {
    for (int block = 0; block < layout->blocks; ++block) visit(layout->bytes_of(block));
  }
}

}  // namespace

NativeCalls::Key NativeCalls::Key::of(const Invocation& call) {
  Key key{.bytes = call.bytes, .in_place = call.in_place};
  if (is_routed_by_edge(call.collective())) key.root = call.arguments.root;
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
  if (!known || known->key != Key::of(call)) return std::nullopt;
  std::size_t next = 0;
  bool same = true;
  for_each_edge_block(call, [&](std::uint64_t bytes) {
    same = same && next < known->block_bytes.size() && known->block_bytes[next++] == bytes;
  });

  const auto& [race, probe, grants] = known->countdowns;
  const auto holds = [](const Grant* grant) {
    return grant->path == Path::native && grant->calls_left > 1;
  };
  if (!same || !std::ranges::all_of(grants, holds) || (probe != nullptr && probe->due_next())) {
    return std::nullopt;
  }
  if (race != nullptr && !Learner::repeat_native(*race)) return std::nullopt;
  if (probe != nullptr) probe->due(false);
  for (Grant* grant : grants) --grant->calls_left;
  return known->rule;
}

void NativeCalls::remember(const Invocation& call, int rule, Countdowns countdowns) {
  auto& by_size = known_.at(std::size_t(call.collective()));
  if (!by_size) by_size = std::make_unique<std::array<std::optional<Known>, size_classes>>();
  Known known{Key::of(call), {}, rule, std::move(countdowns)};
  for_each_edge_block(call, [&](std::uint64_t bytes) { known.block_bytes.push_back(bytes); });
  by_size->at(size_class(call.bytes) % size_classes) = std::move(known);
}

}  // namespace venturi
