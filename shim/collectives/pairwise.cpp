#include "shim/collectives/pairwise.h"

#include <algorithm>
#include <numeric>

#include "shim/collectives/native.h"

namespace venturi {
namespace {

/// An array in both widths.
class NumberList {
 public:
  void push_back(std::int64_t number) {
    plain_.push_back(static_cast<int>(number));
    wide_.push_back(number);
  }
  [[nodiscard]] Numbers view(bool wide) const {
    return wide ? Numbers(wide_.data()) : Numbers(plain_.data());
  }

 private:
  std::vector<int> plain_;
  std::vector<MPI_Count> wide_;
};

Edges::OneWay find_one_way(const Invocation& call, const Layout& layout, std::span<const int> order,
                           const auto& takes) {
  Edges::OneWay found;
  if (layout.bytes == 0) return found;
  const bool shared = layout.kind == BlockCount::one;
  const Blocks blocks(layout.blocks, [&](int block) { return layout.bytes_of(block); });
  const int count = layout.neighbours.empty() ? layout.blocks : int(layout.neighbours.size());
  for (int i = 0; i < count; ++i) {
    const int index = order.empty() ? i : order[i];
    const int block = shared ? 0 : index;
    int peer = shared ? call.arguments.root : index;
    if (!layout.neighbours.empty()) peer = layout.neighbours[index];
    if (peer == MPI_PROC_NULL || blocks[block].bytes == 0 || !takes(peer, blocks[block].bytes)) {
      continue;
    }
    found.edges.push_back({peer, blocks[block]});
    found.blocks.push_back(block);
  }
  return found;
}

/// One side of the native call, without the data of the blocks that we carry.
class Remainder {
 public:
  Remainder(const Invocation& call, const Layout& layout, const Edges::OneWay& ours, Side& side) {
    const bool has_counts = traits(call.collective()).signature.has(Parameter::Kind::counts);
    // Open MPI wants both sides' blocks to have one size, even where one side has no neighbour.
    const bool unused = std::all_of(layout.neighbours.begin(), layout.neighbours.end(),
                                    [](int peer) { return peer == MPI_PROC_NULL; });
    if (ours.blocks.empty() && (has_counts || !unused)) return;
    if (layout.kind == BlockCount::listed) {
      std::vector<bool> taken(layout.blocks);
      for (const int block : ours.blocks) taken[block] = true;
      if (call.in_place) taken[call.user.rank] = true;
      for (int block = 0; block < layout.blocks; ++block) {
        counts_.push_back(taken[block] ? 0 : layout.side->counts[block]);
      }
      side.counts = counts_.view(call.arguments.large);
    } else if (has_counts) {
      side.count = 0;
    } else {
      // Blocks that share a count have one size, and so one route. They keep one byte, since Open
      // MPI skips a call without data on some ranks while their neighbours wait for it.
      placeholders_.resize(layout.blocks + 1);
      side = {placeholders_.data(), MPI_BYTE, 1};
    }
  }

 private:
  NumberList counts_;
  std::vector<std::byte> placeholders_;
};

}  // namespace

std::vector<int> find_pairing(const Invocation& call) {
  const bool in_bytes = traits(call.collective()).signature.has(Parameter::Kind::addresses);
  // One more, since MPIs refuse null arrays even from a rank without neighbours.
  const int most = std::max(call.send.blocks, call.receive.blocks) + 1;
  const bool large = call.arguments.large;
  const std::vector<MPI_Datatype> types(most, MPI_INT);
  NumberList ones;
  NumberList offsets;
  for (int i = 0; i < most; ++i) {
    ones.push_back(1);
    offsets.push_back(i * std::int64_t(in_bytes ? sizeof(int) : 1));
  }
  std::vector<int> own(most);
  std::iota(own.begin(), own.end(), 0);
  std::vector<int> theirs(most);
  const auto side = [&](const std::vector<int>& buffer) {
    return Side{buffer.data(), MPI_INT, 1, ones.view(large), offsets.view(in_bytes || large),
                types.data()};
  };
  check_raised(call_native({call.collective(), large, call.user.comm, side(own), side(theirs)}));
  theirs.resize(call.receive.blocks);
  return theirs;
}

Edges find_edges(const Invocation& call, std::span<const int> pairing,
                 const std::function<bool(int, std::uint64_t)>& takes) {
  // In place a rank's own block stays, and if its two sizes differ, native MPI deals with that.
  const int rank = call.user.rank;
  const bool takes_own_block = is_neighbourhood(call.collective()) ||
                               (!call.in_place && call.send.blocks > 0 && call.receive.blocks > 0 &&
                                call.send.bytes_of(rank) == call.receive.bytes_of(rank));
  const auto takes_edge = [&](int peer, std::uint64_t bytes) {
    return (peer != rank || takes_own_block) && takes(peer, bytes);
  };
  std::vector<int> as_sent(pairing.size());
  std::iota(as_sent.begin(), as_sent.end(), 0);
  std::stable_sort(as_sent.begin(), as_sent.end(),
                   [&](int a, int b) { return pairing[a] < pairing[b]; });
  return {find_one_way(call, call.send, {}, takes_edge),
          find_one_way(call, call.receive, as_sent, takes_edge)};
}

int call_native_without(const Invocation& call, const Edges& edges) {
  Arguments rest = call.arguments;
  const Remainder sent(call, call.send, edges.sent, rest.send);
  const Remainder received(call, call.receive, edges.received, rest.receive);
  return call_native(rest);
}

}  // namespace venturi
