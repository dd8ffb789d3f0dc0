// Alltoallv, cut in two. No rank knows the call's size, but both ranks of a pair know the pair's,
// so each pair agrees on its route without a message.
#pragma once

#include <functional>
#include <vector>

#include "shim/call/facts.h"

namespace venturi {

/// The same call, with only some pairs' counts left.
class SomePairs {
 public:
  /// `keep` is given a pair's bytes. A rank's block for itself stays only if `keep_own`.
  SomePairs(const Arguments& whole, const Facts& facts, const Membership& user, bool keep_own,
            const std::function<bool(std::uint64_t)>& keep)
      : arguments_(whole) {
    const auto filter = [&](const SideFacts& side, Counts& kept) {
      for (int peer = 0; peer < user.peers; ++peer) {
        const bool stays = peer == user.rank ? keep_own : keep(side.bytes_of(peer));
        const std::int64_t count = stays ? side.count_of(peer) : 0;
        has_peers_ = has_peers_ || (peer != user.rank && count * side.type_bytes > 0);
        kept.wide.push_back(count);
        kept.plain.push_back(static_cast<int>(count));
      }
      return whole.large ? Numbers(kept.wide.data()) : Numbers(kept.plain.data());
    };
    arguments_.receive.counts = filter(facts.receive, receive_);
    if (!facts.in_place) arguments_.send.counts = filter(facts.send, send_);
  }
  SomePairs(const SomePairs&) = delete;
  SomePairs& operator=(const SomePairs&) = delete;
  ~SomePairs() = default;

  [[nodiscard]] const Arguments& arguments() const { return arguments_; }
  [[nodiscard]] bool has_peers() const { return has_peers_; }

 private:
  struct Counts {
    std::vector<int> plain;
    std::vector<MPI_Count> wide;
  };

  Arguments arguments_;
  Counts send_;
  Counts receive_;
  bool has_peers_ = false;
};

}  // namespace venturi
