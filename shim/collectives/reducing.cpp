#include "shim/collectives/reducing.h"

namespace venturi {

std::vector<IdleSegments> agree_on_idle(const Invocation& call, Channel& channel,
                                        const Reduction& reduction, const UserBuffer& input) {
  if (!has_one_vector(call.collective()) || call.user.inter) return {};
  const std::byte* vector = input.direct(0, input.size());
  const IdleSegments own = vector == nullptr
                               ? IdleSegments{}
                               : find_idle({vector, input.size()}, reduction.op, reduction.scalar);
  // Among many ranks, dense data should not pay for a long note.
  if (channel.local().size() > 64) {
    std::int64_t anyone_idle = own.any() != 0 ? 1 : 0;
    channel.agree_on_maximum(nullptr, {&anyone_idle, 1});
    if (anyone_idle == 0) return {};
  }
  IdleNote note(channel.local());
  note.add(channel.rank(), own);
  channel.agree_on_union(note.words());
  return note.by_band();
}

}  // namespace venturi
