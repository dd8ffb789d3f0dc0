#include "shim/collectives/nonblocking/edge_sizes.h"

#include <utility>

#include "shim/errors.h"

namespace venturi::nonblocking {
namespace {

void cut(Edge& room, std::uint64_t sent_bytes) {
  if (sent_bytes > room.range.bytes) throw MpiError(MPI_ERR_TRUNCATE);
  room.range.bytes = sent_bytes;
}

Edges::OneWay take_small(Edges::OneWay& way, const EdgeFilter& is_large) {
  const Edges::OneWay all = std::exchange(way, {});
  Edges::OneWay small;
  for (std::size_t i = 0; i < all.edges.size(); ++i) {
    const Edge& edge = all.edges[i];
    if (edge.range.bytes == 0) continue;
    (is_large(edge.peer, edge.range.bytes) ? way : small).add(edge, all.blocks[i]);
  }
  return small;
}

}  // namespace

void cut_to_messages(Edges& edges, MpiTransport& transport) {
  std::vector<Note> told;
  told.reserve(edges.sent.edges.size());
  for (const Edge& edge : edges.sent.edges) {
    told.push_back({edge.peer, {std::int64_t(edge.range.bytes)}});
  }
  std::vector<Note> heard;
  heard.reserve(edges.received.edges.size());
  for (const Edge& edge : edges.received.edges) heard.push_back({edge.peer});
  transport.exchange_edge_notes(told, heard);
  for (std::size_t i = 0; i < heard.size(); ++i) {
    cut(edges.received.edges[i], std::uint64_t(heard[i].words.front()));
  }
}

void cut_to_messages(Edges& edges, const BlockSizes& sizes) {
  for (Edge& edge : edges.received.edges) cut(edge, sizes.received[edge.peer]);
}

Edges split_by_size(Edges& edges, const EdgeFilter& is_large) {
  return {take_small(edges.sent, is_large), take_small(edges.received, is_large)};
}

}  // namespace venturi::nonblocking
