#include "shim/collectives/pairwise.h"

#include <algorithm>
#include <numeric>

#include "shim/collectives/native.h"

namespace venturi {
namespace {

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

/// Takes the data of the blocks that we carry out of one side of the native call.
void leave_out(const Invocation& call, const Layout& layout, const Edges::OneWay& ours,
               OwnedArguments& rest, Side& side) {
  const bool has_counts = traits(call.collective()).signature.has(Parameter::Kind::counts);
  // Open MPI wants both sides' blocks to have one size, even where one side has no neighbour.
  const bool unused = std::all_of(layout.neighbours.begin(), layout.neighbours.end(),
                                  [](int peer) { return peer == MPI_PROC_NULL; });
  if (ours.blocks.empty() && (has_counts || !unused)) return;
  if (layout.kind == BlockCount::listed) {
    NumberList& counts = rest.keep(NumberList());
    std::vector<bool> taken(layout.blocks);
    for (const int block : ours.blocks) taken[block] = true;
    if (call.in_place) taken[call.user.rank] = true;
    for (int block = 0; block < layout.blocks; ++block) {
      counts.push_back(taken[block] ? 0 : layout.side->counts[block]);
    }
    side.counts = counts.view(call.arguments.large);
  } else if (has_counts) {
    side.count = 0;
  } else {
    // Blocks that share a count have one size, and so one route. They keep one byte, since Open
    // MPI skips a call without data on some ranks while their neighbours wait for it.
    side = {rest.keep(std::vector<std::byte>(layout.blocks + 1)).data(), MPI_BYTE, 1};
  }
}

}  // namespace

OwnedArguments pairing_probe(const Invocation& call) {
  const bool in_bytes = traits(call.collective()).signature.has(Parameter::Kind::addresses);
  // One more, since MPIs refuse null arrays even from a rank without neighbours.
  const int most = std::max(call.send.blocks, call.receive.blocks) + 1;
  const bool large = call.arguments.large;
  OwnedArguments probe(Arguments{call.collective(), large, call.user.comm});
  const auto& types = probe.keep(std::vector<MPI_Datatype>(most, MPI_INT));
  NumberList& ones = probe.keep(NumberList());
  NumberList& offsets = probe.keep(NumberList());
  for (int i = 0; i < most; ++i) {
    ones.push_back(1);
    offsets.push_back(i * std::int64_t(in_bytes ? sizeof(int) : 1));
  }
  for (Side* side : {&probe.send, &probe.receive}) {
    std::vector<int>& indices = probe.keep(std::vector<int>(most));
    if (side == &probe.send) std::iota(indices.begin(), indices.end(), 0);
    *side = {indices.data(), MPI_INT, 1, ones.view(large), offsets.view(in_bytes || large),
             types.data()};
  }
  return probe;
}

std::vector<int> find_pairing(const Invocation& call) {
  const OwnedArguments probe = pairing_probe(call);
  check_raised(call_native(probe));
  const auto* const theirs = static_cast<const int*>(probe.receive.buffer);
  return {theirs, theirs + call.receive.blocks};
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

OwnedArguments without_edges(const Invocation& call, const Edges& edges) {
  OwnedArguments rest(call.arguments);
  leave_out(call, call.send, edges.sent, rest, rest.send);
  leave_out(call, call.receive, edges.received, rest, rest.receive);
  return rest;
}

}  // namespace venturi
