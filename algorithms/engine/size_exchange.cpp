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

/// A note is some sizes, and then the `Totals` of all ranks that they come from. Between nodes, the
/// last size is the length at which attached blocks are cut into chunks, or zero if none are
/// attached. The first chunk is in the note's message.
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
  return attachment_bytes / most_senders;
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
  static constexpr std::size_t most_chunks = 8;

  Message allocate(std::size_t sizes, std::size_t room_bytes) {
    const std::size_t words = sizes + Totals::words;
    auto* const start = static_cast<std::uint64_t*>(
        memory_.allocate(words * sizeof(std::uint64_t) + room_bytes, alignof(std::uint64_t)));
    return {{start, words}, {reinterpret_cast<std::byte*>(start + words), room_bytes}};
  }

  void receive(int peer, Bytes room, std::size_t ticket) {
    if (peer == rank_) return;
    transport_.receive(peer, transport_.number_receive(peer), room, Ticket(ticket));
    ++pending_;
  }

  void send(int peer, ConstBytes message) {
    transport_.send(peer, transport_.number_send(peer), message, sent_ticket);
    ++pending_;
  }

  /// Calls `arrived(ticket, bytes)` for each message that this rank receives.
  void await(auto arrived) {
    while (pending_ > 0) {
      for (const auto [ticket, bytes] : transport_.poll(true)) {
        --pending_;
        if (ticket != sent_ticket) arrived(ticket, bytes);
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
      const Message message =
          allocate(counterparts_.width() + 1, longest_attachment(group_, own_node));
      receive(sender, message.with(message.room.size()), incoming.size() * most_chunks);
      incoming.push_back(message);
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
    await([&](std::size_t ticket, std::size_t bytes) {
      const Message& message = incoming[ticket / most_chunks];
      const int sender = senders_[ticket / most_chunks];
      if (ticket % most_chunks == 0) {
        if (bytes < message.note.size_bytes()) throw_different_calls();
        bytes -= message.note.size_bytes();
        relayed.add_from(message.note);
        read_note(sender, message, ticket);
      }
      if (sizes_.attached_at.contains(sender)) stage(sender, message, ticket % most_chunks, bytes);
    });
    return relayed;
  }

  void send_to(int node, const Totals& own, const Attachment& attachment) {
    const std::span<const int> peers = group_.node(node);
    Pieces pieces;
    for (const int peer : peers) pieces.add(sizes_.sent[peer]);
    const std::uint64_t chunk_bytes = attachment.chunk_bytes;
    const std::uint64_t longest =
        std::min(most_chunks * chunk_bytes, longest_attachment(group_, node));
    const std::uint64_t bytes = pieces.bytes() <= longest ? pieces.bytes() : 0;
    const Message message = allocate(peers.size() + 1, bytes > 0 ? bytes + frame_slack_bytes : 0);
    std::ranges::transform(peers, message.note.begin(),
                           [&](int peer) { return sizes_.sent[peer].bytes; });
    message.note[peers.size()] = bytes > 0 ? chunk_bytes : 0;
    own.write_to(message.note);
    sizes_.attached_for[node] = bytes > 0;
    if (bytes == 0) send(counterparts_.on(node), message.with(0));
    for (std::uint64_t offset = 0; offset < bytes; offset += chunk_bytes) {
      const Bytes room = message.room.subspan(offset);
      const std::size_t length =
          attach(attachment, pieces, {offset, std::min(chunk_bytes, bytes - offset)}, room);
      send(counterparts_.on(node), offset == 0 ? message.with(length) : room.first(length));
    }
  }

  /// Puts a chunk of the pieces in `room`, as a frame if it shrinks. Gives its length there.
  std::size_t attach(const Attachment& attachment, const Pieces& pieces, ByteRange chunk,
                     Bytes room) {
    const StepStream input(*attachment.input, chunk.offset, pieces.ranges);
    const std::size_t bytes = chunk.bytes;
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

  /// Within a sender's attached blocks.
  [[nodiscard]] ByteRange chunk_of(int sender, const Message& message, std::size_t index) const {
    const std::uint64_t chunk_bytes = message.note[counterparts_.width()];
    const std::uint64_t offset = index * chunk_bytes;
    return {offset, std::min(chunk_bytes, sizes_.relayed.at(sender).total() - offset)};
  }

  void read_note(int sender, const Message& message, std::size_t ticket) {
    sizes_.relayed[sender] =
        Blocks(counterparts_.width(), [&](int neighbour) { return message.note[neighbour]; });
    const std::uint64_t chunk_bytes = message.note[counterparts_.width()];
    if (chunk_bytes == 0) return;
    const std::uint64_t bytes = sizes_.relayed[sender].total();
    const std::uint64_t chunks = divide_up(bytes, chunk_bytes);
    if (bytes > message.room.size() || chunks > most_chunks) throw_different_calls();
    sizes_.attached_at[sender] = std::exchange(next_place_, next_place_ + bytes);
    for (std::size_t index = 1; index < chunks; ++index) {
      const ByteRange chunk = chunk_of(sender, message, index);
      receive(sender, message.room.subspan(chunk.offset, chunk.bytes), ticket + index);
    }
  }

  void stage(int sender, const Message& message, std::size_t index, std::size_t length) {
    const ByteRange chunk = chunk_of(sender, message, index);
    if (length > chunk.bytes) throw_different_calls();
    const ConstBytes arrived = message.room.subspan(chunk.offset, length);
    const Bytes place =
        scratch_.buffers.staging().subspan(sizes_.attached_at[sender] + chunk.offset, chunk.bytes);
    tally_.received_bytes += length;
    if (length == chunk.bytes) {
      std::memcpy(place.data(), arrived.data(), length);
      return;
    }
    const CodecTimer timer(tally_.codec_time);
    if (!decode(arrived, place, scratch_.workers.workspace())) throw_different_calls();
  }

  /// Every rank has one counterpart on this node, so the result counts each once.
  Totals within_node(const Totals& relayed) {
    const std::span<const int> neighbours = counterparts_.own_node();
    std::vector<std::vector<int>> senders_of;
    std::vector<Message> incoming;
    for (int index = 0; index < counterparts_.width(); ++index) {
      senders_of.push_back(counterparts_.senders(nodes_, index));
      incoming.push_back(allocate(senders_of.back().size(), 0));
      receive(neighbours[index], incoming.back().with(0), index);
    }
    for (int index = 0; index < counterparts_.width(); ++index) {
      const bool is_own = neighbours[index] == rank_;
      const Message message = is_own ? incoming[index] : allocate(senders_.size(), 0);
      std::ranges::transform(senders_, message.note.begin(),
                             [&](int sender) { return sizes_.relayed[sender][index].bytes; });
      relayed.write_to(message.note);
      if (!is_own) send(neighbours[index], message.with(0));
    }
    await([&](std::size_t index, std::size_t bytes) {
      if (bytes != incoming[index].note.size_bytes()) throw_different_calls();
    });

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
