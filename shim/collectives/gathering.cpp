#include "shim/collectives/gathering.h"

#include <algorithm>

namespace venturi {

std::vector<std::int64_t> exchange_block_sizes(const Invocation& call, Channel& channel,
                                               bool& flag) {
  const Membership& user = call.user;
  MpiTransport& transport = channel.transport();
  // As many ranks as the smaller group has hear from the other group, and pass it on in a tree.
  const int pairs = std::min(user.size, user.peers);
  std::vector<std::int64_t> own(user.size + 1);
  if (user.rank < pairs) {
    std::vector<std::int64_t> theirs(user.peers + 1, flag ? 1 : 0);
    for (int peer = 0; peer < user.peers; ++peer) {
      theirs[peer] = static_cast<std::int64_t>(call.receive.bytes_of(peer));
    }
    const int partner = channel.first_peer() + user.rank;
    transport.exchange_notes({&partner, 1}, theirs, {&partner, 1}, own);
  }
  for (std::int64_t informed = pairs; informed < user.size; informed *= 2) {
    if (user.rank < informed && user.rank + informed < user.size) {
      const int reader = channel.rank() + static_cast<int>(informed);
      transport.exchange_notes({&reader, 1}, own, {}, {});
    } else if (user.rank >= informed && user.rank < 2 * informed) {
      const int writer = channel.rank() - static_cast<int>(informed);
      transport.exchange_notes({}, {}, {&writer, 1}, own);
    }
  }
  flag = flag || own.back() != 0;
  own.pop_back();
  return own;
}

void describe_gathering(const Invocation& call, const Channel& channel,
                        std::span<const std::int64_t> own_blocks, Shape& shape) {
  const Membership& user = call.user;
  Blocks received(user.peers, [&](int position) {
    return call.receive.bytes_of(channel.peers().ranks()[position] - channel.first_peer());
  });
  (user.inter ? shape.remote_blocks : shape.blocks) = std::move(received);
  if (!user.inter) return;
  if (std::uint64_t(own_blocks[user.rank]) != call.send.bytes) {
    throw MpiError(MPI_ERR_TRUNCATE);
  }
  shape.blocks = Blocks(user.size, [&](int position) -> std::uint64_t {
    return own_blocks[channel.local().ranks()[position] - channel.first_local()];
  });
}

}  // namespace venturi
