#include "shim/collectives/pairwise.h"

#include <algorithm>
#include <numeric>

#include "shim/collectives/native.h"

namespace venturi {
namespace {

Edges::OneWay find_one_way(const Invocation& call, const Layout& layout,
                           std::span<const int> order) {
  Edges::OneWay found;
  const bool shared = layout.kind == BlockCount::one;
  const Blocks blocks(layout.blocks, [&](int block) { return layout.bytes_of(block); });
  const int count = layout.neighbours.empty() ? layout.blocks : int(layout.neighbours.size());
  for (int i = 0; i < count; ++i) {
    const int index = order.empty() ? i : order[i];
    const int block = shared ? 0 : index;
    int peer = shared ? call.arguments.root : index;
    if (!layout.neighbours.empty()) peer = layout.neighbours[index];
    if (peer == MPI_PROC_NULL || (peer == call.user.rank && layout.neighbours.empty())) continue;
    found.add({peer, blocks[block]}, block);
  }
  return found;
}

void keep_where(Edges::OneWay& way, const auto& holds) {
  Edges::OneWay kept;
  for (std::size_t i = 0; i < way.edges.size(); ++i) {
    if (holds(way.edges[i])) kept.add(way.edges[i], way.blocks[i]);
  }
  way = std::move(kept);
}

/// Keeps the edges in the order of their peers.
void insert_own_block(const Layout& layout, int rank, Edges::OneWay& way) {
  const int block = layout.kind == BlockCount::one ? 0 : rank;
  std::uint64_t offset = 0;
  for (int before = 0; before < block; ++before) offset += layout.bytes_of(before);
  const auto place = std::ranges::lower_bound(way.edges, rank, {}, &Edge::peer) - way.edges.begin();
  way.edges.insert(way.edges.begin() + place, {rank, {offset, layout.bytes_of(block)}});
  way.blocks.insert(way.blocks.begin() + place, block);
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

void Edges::OneWay::remove(std::span<const int> peers) {
  keep_where(*this,
             [&](const Edge& edge) { return !std::ranges::binary_search(peers, edge.peer); });
}

bool may_have_room(const Invocation& call) {
  // In place, a rank also sends as much as it has room for.
  return has_listed_counts(call.collective()) && (is_rooted(call.collective()) || !call.in_place);
}

Edges all_edges(const Invocation& call, std::span<const int> pairing) {
  std::vector<int> as_sent(pairing.size());
  std::iota(as_sent.begin(), as_sent.end(), 0);
  std::stable_sort(as_sent.begin(), as_sent.end(),
                   [&](int a, int b) { return pairing[a] < pairing[b]; });
  return {find_one_way(call, call.send, {}), find_one_way(call, call.receive, as_sent)};
}

void add_own_block(const Invocation& call, Edges& edges, const EdgeFilter& takes) {
  const int rank = call.user.rank;
  if (is_neighbourhood(call.collective()) || call.in_place || call.send.blocks == 0 ||
      call.receive.blocks == 0 || !call.own_block_fits()) {
    return;
  }
  if (const std::uint64_t bytes = call.send.bytes_of(rank); bytes == 0 || !takes(rank, bytes)) {
    return;
  }
  insert_own_block(call.send, rank, edges.sent);
  insert_own_block(call.receive, rank, edges.received);
}

Edges find_edges(const Invocation& call, std::span<const int> pairing, const EdgeFilter& takes) {
  Edges edges = all_edges(call, pairing);
  for (Edges::OneWay* way : {&edges.sent, &edges.received}) {
    keep_where(*way, [&](const Edge& edge) {
      return edge.range.bytes > 0 && takes(edge.peer, edge.range.bytes);
    });
  }
  add_own_block(call, edges, takes);
  return edges;
}

OwnedArguments without_edges(const Invocation& call, const Edges& edges) {
  OwnedArguments rest(call.arguments);
  leave_out(call, call.send, edges.sent, rest, rest.send);
  leave_out(call, call.receive, edges.received, rest, rest.receive);
  return rest;
}

}  // namespace venturi
