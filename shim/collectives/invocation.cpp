#include "shim/collectives/invocation.h"

#include <algorithm>
#include <vector>

#include "shim/comm/communicator.h"
#include "shim/datatype/predefined.h"

namespace venturi {
namespace {

using Kind = Parameter::Kind;

/// False if the arguments are invalid.
[[gnu::hot]] bool measure(Layout& layout, const Signature& signature, MPI_Comm private_comm) {
  if (layout.blocks == 0) return true;
  const Side& side = *layout.side;
  if (layout.buffer == MPI_IN_PLACE) return false;
  if (layout.kind == BlockCount::listed) {
    const bool has_offsets = signature.has(Kind::offsets) || signature.has(Kind::addresses);
    if (!side.counts || (has_offsets && !side.offsets)) return false;
    if (signature.has(Kind::types) && side.types == nullptr) return false;
  }
  // Equal blocks are measured once.
  const bool equal = layout.kind != BlockCount::listed && layout.neighbours.empty();
  MPI_Datatype measured = MPI_DATATYPE_NULL;
  for (int block = 0; block < (equal ? 1 : layout.blocks); ++block) {
    const std::int64_t count = layout.count_of(block);
    if (count < 0) return false;
    if (count == 0) continue;
    if (layout.type_bytes == 0 || layout.type_of(block) != measured) {
      measured = layout.type_of(block);
      const std::optional<std::uint64_t> size = type_size(measured, private_comm);
      if (!size) return false;
      layout.type_bytes = *size;
    }
    layout.bytes += count * layout.type_bytes;
    layout.largest_block_bytes = std::max(layout.largest_block_bytes, count * layout.type_bytes);
  }
  if (equal) layout.bytes *= layout.blocks;
  return true;
}

}  // namespace

std::int64_t Layout::count_of(int block) const {
  if (kind != BlockCount::one && !neighbours.empty() && neighbours[block] == MPI_PROC_NULL)
    return 0;
  return kind == BlockCount::listed ? side->counts[block] : count;
}

std::uint64_t Layout::bytes_of(int block) const {
  const std::int64_t elements = count_of(block);
  if (elements == 0 || side->types == nullptr) return elements * type_bytes;
  MPI_Count size = 0;
  check_raised(PMPI_Type_size_x(side->types[block], &size));
  return elements * size;
}

UserBuffer Layout::stream(UserBuffer::DeviceCopy device_copy, std::span<const int> ranks,
                          int first_rank) const {
  if (bytes == 0) return {};
  if (kind != BlockCount::listed && neighbours.empty()) {
    const UserBuffer::Block all{first == 0 ? 0 : first * type_extent(side->type), count * blocks,
                                side->type};
    return {buffer, {&all, 1}, std::move(device_copy)};
  }
  const std::int64_t unit = side->types != nullptr ? 1 : type_extent(side->type);
  std::vector<UserBuffer::Block> pieces;
  pieces.reserve(blocks);
  std::int64_t next = first;
  for (int i = 0; i < blocks; ++i) {
    const int block = ranks.empty() ? i : ranks[i] - first_rank;
    std::int64_t start = kind == BlockCount::per_peer ? block * count : next;
    if (kind == BlockCount::listed && side->offsets) start = side->offsets[block];
    pieces.push_back({start * unit, count_of(block), type_of(block)});
    next += count_of(block);
  }
  return {buffer, pieces, std::move(device_copy)};
}

Invocation::Invocation(const Arguments& call_arguments, const Job& job)
    : arguments(call_arguments),
      user(arguments.comm == MPI_COMM_WORLD ? job.world() : Membership::of(arguments.comm)) {
  if (size_known_to() == SizeKnownTo::no_schedule || is_bystander()) {
    valid = true;
    return;
  }
  const CollectiveTraits& kind = traits(collective());
  valid = find_blocks() && resolve_in_place() && measure(send, kind.signature, job.comm()) &&
          measure(receive, kind.signature, job.comm()) &&
          (is_routed_by_edge(collective()) || own_block_fits() || gathers_into_room());

  bytes = std::max(send.bytes, receive.bytes);
  if (is_neighbourhood(collective()) || (is_direct(collective()) && kind.root != Root::none)) {
    bytes = largest_edge_size();
  } else if (gathers_to_all(collective()) && kind.receives == BlockCount::per_peer) {
    bytes = std::max(bytes, send.bytes * user.size);
  }
}

bool Invocation::find_blocks() {
  const CollectiveTraits& kind = traits(collective());
  const auto lay_out = [&](const Side& side, BlockCount count) {
    return Layout{&side, side.buffer, count, count == BlockCount::one ? 1 : user.peers,
                  {},    side.count};
  };
  send = lay_out(arguments.send, kind.sends);
  receive = lay_out(arguments.receive, kind.receives);
  if (kind.schedule == Schedule::reduce_scatter && arguments.send.counts) {
    receive.count = arguments.send.counts[user.rank];
  }

  if (kind.peers == Peers::neighbours) {
    const Neighbours& neighbours = Communicator::of(user.comm).neighbours();
    const auto restrict = [](Layout& layout, std::span<const int> peers) {
      layout.neighbours = peers;
      if (layout.kind != BlockCount::one || peers.empty()) layout.blocks = int(peers.size());
    };
    restrict(send, neighbours.destinations);
    restrict(receive, neighbours.sources);
    return neighbours.has_topology;
  }
  if (kind.root == Root::none) return true;

  is_root = arguments.root == (user.inter ? MPI_ROOT : user.rank);
  Layout& of_root = kind.root == Root::sends ? send : receive;
  Layout& of_others = kind.root == Root::sends ? receive : send;
  if (!is_root) of_root = {};
  if (is_root && (user.inter || kind.schedule == Schedule::bcast)) of_others = {};
  return is_root || (arguments.root >= 0 && arguments.root < user.peers);
}

bool Invocation::resolve_in_place() {
  const CollectiveTraits& kind = traits(collective());
  Layout& omitted = kind.root == Root::sends ? receive : send;
  in_place = omitted.buffer == MPI_IN_PLACE;
  if (!in_place) return true;
  if (user.inter || kind.peers == Peers::neighbours || (kind.root != Root::none && !is_root)) {
    return false;
  }
  if (is_reduction(collective())) {
    send.buffer = receive.buffer;
  } else if (kind.root != Root::none) {
    // The root's own block stays where it is.
    omitted = {};
  } else if (send.kind != BlockCount::one) {
    send = receive;
  } else {
    const Side& all = arguments.receive;
    const bool listed = receive.kind == BlockCount::listed;
    if (listed && (!all.counts || !all.offsets)) return false;
    send = {&all, all.buffer, BlockCount::one, 1};
    send.count = listed ? all.counts[user.rank] : all.count;
    send.first = listed ? all.offsets[user.rank] : all.count * user.rank;
  }
  return true;
}

bool Invocation::own_block_fits() const {
  if (user.inter || is_reduction(collective()) || is_neighbourhood(collective())) return true;
  return send.blocks == 0 || receive.blocks == 0 ||
         send.bytes_of(user.rank) == receive.bytes_of(user.rank);
}

bool Invocation::gathers_into_room() const {
  return collective() == Collective::allgatherv && send.bytes < receive.bytes_of(user.rank);
}

std::uint64_t Invocation::largest_edge_size() const {
  return size_by_edge(collective(), std::max(send.largest_block_bytes, receive.largest_block_bytes),
                      user.size);
}

bool Invocation::acceptable(const Job& job) const {
  const auto accepted = [&](const Layout& layout) {
    if (layout.bytes == 0) return true;
    const Side& side = *layout.side;
    const std::int64_t unit = side.types != nullptr ? 1 : type_extent(side.type);
    for (int block = 0; block < layout.blocks; ++block) {
      if (layout.count_of(block) == 0) continue;
      // At MPI_BOTTOM the offsets may hold the addresses.
      const bool listed = layout.kind == BlockCount::listed && side.offsets;
      const std::uintptr_t start = reinterpret_cast<std::uintptr_t>(layout.buffer) +
                                   (listed ? side.offsets[block] : layout.first) * unit;
      if (PMPI_Send(reinterpret_cast<const void*>(start), 1, layout.type_of(block), MPI_PROC_NULL,
                    0, job.comm()) != MPI_SUCCESS) {
        return false;
      }
      if (side.types == nullptr) break;
    }
    return true;
  };
  return accepted(send) && accepted(receive);
}

}  // namespace venturi
