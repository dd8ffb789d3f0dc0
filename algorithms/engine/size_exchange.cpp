#include "algorithms/engine/size_exchange.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory_resource>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "algorithms/counterparts.h"
#include "algorithms/engine/codec_timer.h"

namespace venturi {
namespace {

/// A note is some sizes, and then the `Totals` of all ranks that they come from.
using Note = std::span<std::uint64_t>;

struct Totals {
  static constexpr std::size_t words = 3;

  void add(const Totals& other) {
    smallest = std::min(smallest, other.smallest);
    leaving += other.leaving;
    largest = std::max(largest, other.largest);
  }
  void add_from(Note note) { add({note.end()[-3], note.end()[-2], note.end()[-1]}); }
  void write_to(Note note) const {
    std::ranges::copy(std::array{smallest, leaving, largest}, note.end() - words);
  }

  std::uint64_t smallest = UINT64_MAX;
  std::uint64_t leaving = 0;
  std::uint64_t largest = 0;
};

/// A note, and the room that follows it.
struct Message {
  [[nodiscard]] Bytes with(std::size_t attached) const {
    return {reinterpret_cast<std::byte*>(note.data()), note.size_bytes() + attached};
  }

  Note note;
  Bytes room;
};

[[noreturn]] void throw_different_calls() {
  throw std::length_error("the ranks are not in the same call");
}

std::uint64_t pairs_between_nodes(const Group& group) {
  std::uint64_t pairs = 0;
  for (int node = 0; node < group.nodes(); ++node) {
    pairs += group.node(node).size() * (group.size() - group.node(node).size());
  }
  return pairs;
}

/// So much from each of its senders fits in the staging area of a rank on this node.
std::uint64_t longest_attachment(const Group& group, int node) {
  const std::uint64_t most_senders = group.size() / group.node(node).size() + group.nodes();
  return std::min<std::uint64_t>(attachment_bytes / most_senders, SharedSlots::slot_bytes);
}

class SizeExchange {
 public:
  SizeExchange(const Group& group, int rank, OwnBlocks own, Transport& transport, Scratch& scratch,
               Tally& tally)
      : group_(group),
        rank_(rank),
        counterparts_(group, rank),
        transport_(transport),
        scratch_(scratch),
        tally_(tally),
        memory_(scratch.buffers.beside_staging().data(), scratch.buffers.beside_staging().size()),
        nodes_(group.nodes()),
        sizes_{std::move(own), std::vector<std::uint64_t>(group.size()),
               std::vector<bool>(group.nodes())} {
    std::iota(nodes_.begin(), nodes_.end(), 0);
    senders_ = counterparts_.senders(nodes_, counterparts_.seat().index);
  }

  BlockSizes run(const Attachment& attachment) && {
    const Totals all = within_node(between_nodes(attachment));
    sizes_.all = {all.smallest,
                  all.leaving / std::max<std::uint64_t>(pairs_between_nodes(group_), 1),
                  all.largest};
    return std::move(sizes_);
  }

 private:
  static constexpr Ticket sent_ticket = UINT32_MAX;

  Message allocate(std::size_t sizes, std::size_t room_bytes) {
    const std::size_t words = sizes + Totals::words;
    auto* const start = static_cast<std::uint64_t*>(
        memory_.allocate(words * sizeof(std::uint64_t) + room_bytes, alignof(std::uint64_t)));
    return {{start, words}, {reinterpret_cast<std::byte*>(start + words), room_bytes}};
  }

  void receive(int peer, const Message& message, std::size_t ticket) {
    if (peer == rank_) return;
    transport_.receive(peer, transport_.number_receive(peer), message.with(message.room.size()),
                       Ticket(ticket));
    ++pending_;
  }

  void send(int peer, ConstBytes message) {
    transport_.send(peer, transport_.number_send(peer), message, sent_ticket);
    ++pending_;
  }

  /// Calls `arrived(index, attached bytes)` for each of the `incoming` messages.
  void await(std::span<const Message> incoming, auto arrived) {
    while (pending_ > 0) {
      for (const auto [ticket, bytes] : transport_.poll(true)) {
        --pending_;
        if (ticket == sent_ticket) continue;
        if (bytes < incoming[ticket].note.size_bytes()) throw_different_calls();
        arrived(ticket, bytes - incoming[ticket].note.size_bytes());
      }
    }
  }

  [[nodiscard]] Totals own_totals() const {
    Totals totals;
    for (const int node : nodes_) {
      for (const int peer : group_.node(node)) {
        const std::uint64_t bytes = sizes_.sent[peer].bytes;
        const bool leaves = bytes > 0 && node != counterparts_.seat().node;
        totals.add(leaves ? Totals{bytes, bytes, bytes} : Totals{.largest = bytes});
      }
    }
    return totals;
  }

  Totals between_nodes(const Attachment& attachment) {
    const int own_node = counterparts_.seat().node;
    std::vector<Message> incoming;
    incoming.reserve(senders_.size());
    for (const int sender : senders_) {
      incoming.push_back(allocate(counterparts_.width(), longest_attachment(group_, own_node)));
      receive(sender, incoming.back(), incoming.size() - 1);
    }

    const Totals own = own_totals();
    // Each node starts with another, so that they do not all send to the same one at once.
    for (int step = 1; step < group_.nodes(); ++step) {
      send_to((own_node + step) % group_.nodes(), own, attachment);
    }
    Totals relayed = own;
    sizes_.relayed[rank_] = Blocks(counterparts_.width(), [&](int index) {
      return sizes_.sent[counterparts_.own_node()[index]].bytes;
    });
    await(incoming, [&](std::size_t index, std::size_t attached) {
      const Message& message = incoming[index];
      relayed.add_from(message.note);
      sizes_.relayed[senders_[index]] =
          Blocks(counterparts_.width(), [&](int neighbour) { return message.note[neighbour]; });
      if (attached > 0) stage(senders_[index], message.room, attached);
    });
    return relayed;
  }

  void send_to(int node, const Totals& own, const Attachment& attachment) {
    const std::span<const int> peers = group_.node(node);
    Pieces pieces;
    for (const int peer : peers) pieces.add(sizes_.sent[peer]);
    const std::uint64_t bytes = pieces.bytes();
    const bool attaches =
        bytes > 0 && bytes <= std::min(attachment.chunk_bytes, longest_attachment(group_, node));
    const Message message = allocate(peers.size(), attaches ? bytes + frame_slack_bytes : 0);
    std::ranges::transform(peers, message.note.begin(),
                           [&](int peer) { return sizes_.sent[peer].bytes; });
    own.write_to(message.note);
    sizes_.attached_for[node] = attaches;
    send(counterparts_.on(node),
         message.with(attaches ? attach(attachment, pieces, message.room) : 0));
  }

  /// Puts the pieces in `room`, as a frame if they shrink. Gives their length there.
  std::size_t attach(const Attachment& attachment, const Pieces& pieces, Bytes room) {
    const StepStream input(*attachment.input, 0, pieces.ranges);
    const std::size_t bytes = pieces.bytes();
    const std::byte* values = input.direct(0, bytes);
    if (values == nullptr) {
      // The rounds of the plan have not begun to use it.
      const Bytes joined = scratch_.buffers.staging().first(bytes);
      input.read(0, joined);
      values = joined.data();
    }
    std::size_t length = 0;
    if (attachment.encoding.codec != Codec::raw) {
      const CodecTimer timer(tally_.codec_time);
      length = encode(attachment.encoding, {values, bytes}, room, scratch_.workers.workspace())
                   .frame_bytes;
    }
    if (length == 0) {
      length = bytes;
      std::memcpy(room.data(), values, bytes);
    }
    tally_.raw_bytes += bytes;
    tally_.wire_bytes += length;
    return length;
  }

  void stage(int sender, ConstBytes room, std::size_t length) {
    const std::uint64_t bytes = sizes_.relayed[sender].total();
    if (length > bytes || bytes > room.size()) throw_different_calls();
    const Bytes place = scratch_.buffers.staging().subspan(next_place_, bytes);
    sizes_.attached_at[sender] = std::exchange(next_place_, next_place_ + bytes);
    tally_.received_bytes += length;
    if (length == bytes) {
      std::memcpy(place.data(), room.data(), bytes);
      return;
    }
    const CodecTimer timer(tally_.codec_time);
    if (!decode(room.first(length), place, scratch_.workers.workspace())) throw_different_calls();
  }

  /// Every rank has one counterpart on this node, so the result counts each once.
  Totals within_node(const Totals& relayed) {
    const std::span<const int> neighbours = counterparts_.own_node();
    std::vector<std::vector<int>> senders_of;
    std::vector<Message> incoming;
    for (int index = 0; index < counterparts_.width(); ++index) {
      senders_of.push_back(counterparts_.senders(nodes_, index));
      incoming.push_back(allocate(senders_of.back().size(), 0));
      receive(neighbours[index], incoming.back(), index);
    }
    for (int index = 0; index < counterparts_.width(); ++index) {
      const bool is_own = neighbours[index] == rank_;
      const Message message = is_own ? incoming[index] : allocate(senders_.size(), 0);
      std::ranges::transform(senders_, message.note.begin(),
                             [&](int sender) { return sizes_.relayed[sender][index].bytes; });
      relayed.write_to(message.note);
      if (!is_own) send(neighbours[index], message.with(0));
    }
    await(incoming, [](std::size_t, std::size_t) {});

    Totals all;
    for (int index = 0; index < counterparts_.width(); ++index) {
      all.add_from(incoming[index].note);
      for (std::size_t i = 0; const int sender : senders_of[index]) {
        sizes_.received[sender] = incoming[index].note[i++];
      }
    }
    return all;
  }

  const Group& group_;
  int rank_;
  Counterparts counterparts_;
  Transport& transport_;
  Scratch& scratch_;
  Tally& tally_;
  /// For the messages. Only the notes of a huge job outgrow the scratch memory.
  std::pmr::monotonic_buffer_resource memory_;
  std::vector<int> nodes_;
  /// The ranks whose counterpart this one is, itself included.
  std::vector<int> senders_;
  BlockSizes sizes_;
  std::size_t pending_ = 0;
  std::uint64_t next_place_ = staging_bytes;
};

}  // namespace

BlockSizes exchange_sizes(const Group& group, int rank, OwnBlocks own, const Attachment& attachment,
                          Transport& transport, Scratch& scratch, Tally& tally) {
  return SizeExchange(group, rank, std::move(own), transport, scratch, tally).run(attachment);
}

}  // namespace venturi
