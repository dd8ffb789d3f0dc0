#include "shim/collectives/gathering.h"

namespace venturi {

std::vector<std::int64_t> exchange_block_sizes(const Invocation& call, Channel& channel,
                                               bool& flag) {
  const Membership& user = call.user;
  std::vector<std::int64_t> theirs;
  std::vector<int> readers;
  for (int peer = 0; peer < user.peers; ++peer) {
    theirs.push_back(static_cast<std::int64_t>(call.receive.bytes_of(peer)));
    if (peer % user.size == user.rank) readers.push_back(channel.first_peer() + peer);
  }
  theirs.push_back(flag ? 1 : 0);
  std::vector<std::int64_t> own(user.size + 1);
  const int writer = channel.first_peer() + user.rank % user.peers;
  channel.transport().exchange_notes(readers, theirs, {&writer, 1}, own);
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
  if (!own_blocks.empty() && std::uint64_t(own_blocks[user.rank]) != call.send.bytes) {
    throw MpiError(MPI_ERR_TRUNCATE);
  }
  shape.remote = &channel.peers();
  shape.blocks = Blocks(user.size, [&](int position) -> std::uint64_t {
    if (own_blocks.empty()) return call.send.bytes;
    return own_blocks[channel.local().ranks()[position] - channel.first_local()];
  });
}

}  // namespace venturi
