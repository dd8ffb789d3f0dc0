#include "algorithms/block_sizes.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "algorithms/counterparts.h"
#include "algorithms/engine/transport.h"

namespace venturi {
namespace {

/// Some sizes, and then the `Totals` of all ranks that they come from.
using Note = std::vector<std::uint64_t>;

struct Totals {
  static constexpr std::size_t words = 3;

  void add(const Totals& other) {
    smallest = std::min(smallest, other.smallest);
    leaving += other.leaving;
    largest = std::max(largest, other.largest);
  }
  void add_from(const Note& note) { add({note.end()[-3], note.end()[-2], note.end()[-1]}); }
  void append_to(Note& note) const { note.insert(note.end(), {smallest, leaving, largest}); }

  std::uint64_t smallest = UINT64_MAX;
  std::uint64_t leaving = 0;
  std::uint64_t largest = 0;
};

/// Both are by peer, and `incoming` has the lengths to expect. A note to `rank` itself just moves.
void swap_notes(const std::map<int, Note>& outgoing, std::map<int, Note>& incoming, int rank,
                Transport& transport) {
  std::size_t bytes_due = 0;
  for (auto& [peer, note] : incoming) {
    if (peer == rank) continue;
    const Bytes room = std::as_writable_bytes(std::span(note));
    transport.receive(peer, transport.number_receive(peer), room, 1);
    bytes_due += room.size();
  }
  for (const auto& [peer, note] : outgoing) {
    if (peer == rank) continue;
    transport.send(peer, transport.number_send(peer), std::as_bytes(std::span(note)), 0);
  }
  incoming.at(rank) = outgoing.at(rank);
  for (std::size_t pending = incoming.size() + outgoing.size() - 2; pending > 0;) {
    for (const Completion& completion : transport.poll(true)) {
      --pending;
      if (completion.ticket == 1) bytes_due -= completion.bytes;
    }
  }
  if (bytes_due != 0) throw std::length_error("the ranks are not in the same call");
}

Totals totals_of(const Blocks& sent, const Counterparts& counterparts) {
  Totals totals;
  for (int node = 0; node < counterparts.group().nodes(); ++node) {
    for (const int peer : counterparts.group().node(node)) {
      const std::uint64_t bytes = sent[peer].bytes;
      const bool leaves = bytes > 0 && node != counterparts.seat().node;
      totals.add(leaves ? Totals{bytes, bytes, bytes} : Totals{.largest = bytes});
    }
  }
  return totals;
}

std::uint64_t pairs_between_nodes(const Group& group) {
  std::uint64_t pairs = 0;
  for (int node = 0; node < group.nodes(); ++node) {
    pairs += group.node(node).size() * (group.size() - group.node(node).size());
  }
  return pairs;
}

}  // namespace

bool BlockSizes::overflows() const {
  for (int rank = 0; rank < rooms.count(); ++rank) {
    if (received[rank] > rooms[rank].bytes) return true;
  }
  return false;
}

BlockSizes exchange_sizes(const Group& group, int rank, Blocks sent, Blocks rooms,
                          Transport& transport) {
  BlockSizes sizes{std::move(sent), std::move(rooms), std::vector<std::uint64_t>(group.size())};
  const Counterparts counterparts(group, rank);
  const int width = counterparts.width();
  std::vector<int> nodes(group.nodes());
  std::iota(nodes.begin(), nodes.end(), 0);

  std::map<int, Note> outgoing;
  const Totals own = totals_of(sizes.sent, counterparts);
  for (const int node : nodes) {
    Note& note = outgoing[counterparts.on(node)];
    for (const int peer : group.node(node)) note.push_back(sizes.sent[peer].bytes);
    own.append_to(note);
  }
  std::map<int, Note> from_senders;
  const std::vector<int> senders = counterparts.senders(nodes, counterparts.seat().index);
  for (const int sender : senders) from_senders[sender].resize(width + Totals::words);
  swap_notes(outgoing, from_senders, rank, transport);

  Totals relayed;
  for (const int sender : senders) {
    const Note& note = from_senders[sender];
    relayed.add_from(note);
    sizes.relayed[sender] = Blocks(width, [&](int index) { return note[index]; });
  }
  outgoing.clear();
  std::map<int, Note> from_neighbours;
  for (int index = 0; const int neighbour : counterparts.own_node()) {
    Note& note = outgoing[neighbour];
    for (const int sender : senders) note.push_back(sizes.relayed[sender][index].bytes);
    relayed.append_to(note);
    from_neighbours[neighbour].resize(counterparts.senders(nodes, index++).size() + Totals::words);
  }
  swap_notes(outgoing, from_neighbours, rank, transport);

  // Every rank has one counterpart on this node, so each is counted once.
  Totals all;
  for (int index = 0; const int neighbour : counterparts.own_node()) {
    const Note& note = from_neighbours[neighbour];
    all.add_from(note);
    for (std::size_t i = 0; const int sender : counterparts.senders(nodes, index++)) {
      sizes.received[sender] = note[i++];
    }
  }
  sizes.all = {all.smallest, all.leaving / std::max<std::uint64_t>(pairs_between_nodes(group), 1),
               all.largest};
  return sizes;
}

}  // namespace venturi
