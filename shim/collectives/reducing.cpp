#include "shim/collectives/reducing.h"

#include <array>
#include <bit>

#include "algorithms/contributors.h"

namespace venturi {
namespace {

/// Each rank's, or none if no rank is idle anywhere.
std::vector<IdleSegments> gather_idle(Channel& channel, IdleSegments own) {
  // Among many ranks, dense data should not pay for hearing from each.
  if (channel.local().size() > 64) {
    std::int64_t anyone_idle = own.any() != 0 ? 1 : 0;
    channel.agree_on_maximum(nullptr, {&anyone_idle, 1});
    if (anyone_idle == 0) return {};
  }
  const auto words = channel.gather_from_all(std::bit_cast<std::array<std::int64_t, 2>>(own));
  std::vector<IdleSegments> all;
  all.reserve(words.size() / 2);
  for (std::size_t i = 0; i < words.size(); i += 2) {
    all.push_back({std::uint64_t(words[i]), std::uint64_t(words[i + 1])});
  }
  return all;
}

}  // namespace

void describe_reduction(const Invocation& call, Channel& channel, const Reduction& reduction,
                        const UserBuffer& input, Shape& shape) {
  if (!has_one_vector(call.collective())) {
    shape.blocks = Blocks(call.user.size, [&](int rank) { return call.send.bytes_of(rank); });
    return;
  }
  if (call.user.inter) return;
  const std::byte* vector = input.direct(0, shape.bytes);
  const std::vector<IdleSegments> idle =
      gather_idle(channel, vector == nullptr
                               ? IdleSegments{}
                               : find_idle({vector, shape.bytes}, reduction.op, reduction.scalar));
  if (idle.empty()) return;
  const auto sink = is_rooted(call.collective()) ? std::optional(shape.root) : std::nullopt;
  shape.parts = split_by_contributors(*shape.group, idle, shape.bytes, sink);
}

}  // namespace venturi
