// Where each rank of a channel receives, and how far the messages to and from it have been counted.
// Regular layouts, and peers that this rank never talks to, take next to no memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace venturi {

/// Where a rank of a channel receives.
struct Endpoint {
  int job_rank = 0;
  int first_tag = 0;

  friend bool operator==(Endpoint, Endpoint) = default;
};

class PeerTable {
 public:
  struct Numbers {
    std::uint16_t last_send = 0;
    std::uint16_t last_receive = 0;
  };

  explicit PeerTable(std::span<const Endpoint> endpoints)
      : pages_(endpoints.size() / page_peers + 1) {
    for (int peer = 0; peer < std::ssize(endpoints); ++peer) {
      const Endpoint endpoint = endpoints[peer];
      if (!runs_.empty()) {
        Run& run = runs_.back();
        if (peer == run.first_peer + 1) run.stride = endpoint.job_rank - run.first.job_rank;
        if (run.at(peer) == endpoint) continue;
      }
      runs_.push_back({peer, endpoint});
    }
    runs_.shrink_to_fit();
  }

  [[nodiscard]] Endpoint endpoint(int peer) const {
    return (std::ranges::upper_bound(runs_, peer, {}, &Run::first_peer) - 1)->at(peer);
  }

  Numbers& numbers(int peer) {
    std::unique_ptr<Page>& page = pages_[peer / page_peers];
    if (!page) page = std::make_unique<Page>();
    return (*page)[peer % page_peers];
  }

 private:
  static constexpr int page_peers = 128;
  using Page = std::array<Numbers, page_peers>;

  /// Peers with the same tags, whose ranks in the job are equally far apart.
  struct Run {
    int first_peer = 0;
    Endpoint first;
    int stride = 0;

    [[nodiscard]] Endpoint at(int peer) const {
      return {first.job_rank + (peer - first_peer) * stride, first.first_tag};
    }
  };

  std::vector<Run> runs_;
  std::vector<std::unique_ptr<Page>> pages_;
};

}  // namespace venturi
