#include "shim/collectives/gathering.h"

#include <algorithm>
#include <array>
#include <string_view>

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

GatheredBlocks agree_on_blocks(const Invocation& call, Channel& channel,
                               std::span<const std::int64_t> own_blocks) {
  std::vector<std::int64_t> bytes(call.user.all_ranks());
  std::ranges::copy(own_blocks, bytes.begin() + channel.first_local());
  for (int peer = 0; peer < call.user.peers; ++peer) {
    bytes[channel.first_peer() + peer] = std::int64_t(call.receive.bytes_of(peer));
  }
  // The counts are nearly always exact, which a fingerprint shows without sending them all.
  const auto sent = std::int64_t(call.send.bytes);
  const auto fingerprint = std::int64_t(std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(bytes.data()), std::span(bytes).size_bytes()}));
  std::array<std::int64_t, 3> largest{fingerprint, ~fingerprint,
                                      bytes[channel.rank()] != sent ? 1 : 0};
  channel.agree_on_maximum(nullptr, largest);
  if (largest[0] == ~largest[1] && largest[2] == 0) return {std::move(bytes)};

  std::ranges::fill(bytes, 0);
  bytes[channel.rank()] = sent;
  channel.agree_on_maximum(nullptr, bytes);
  for (int peer = 0; peer < call.user.peers; ++peer) {
    if (std::uint64_t(bytes[channel.first_peer() + peer]) > call.receive.bytes_of(peer)) {
      throw MpiError(MPI_ERR_TRUNCATE);
    }
  }
  return {std::move(bytes), true};
}

Blocks rooms_of(const Invocation& call, const Channel& channel) {
  return {call.user.peers, [&](int position) {
            return call.receive.bytes_of(channel.peers().ranks()[position] - channel.first_peer());
          }};
}

Blocks blocks_of(const GatheredBlocks& gathered, const Group& group) {
  return {group.size(),
          [&](int position) { return std::uint64_t(gathered.bytes[group.ranks()[position]]); }};
}

}  // namespace venturi
