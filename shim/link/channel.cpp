#include "shim/link/channel.h"

#include <algorithm>
#include <array>
#include <vector>

#include "algorithms/schedules/routes.h"
#include "shim/datatype/device.h"
#include "shim/errors.h"
#include "shim/link/errors_return.h"
#include "shim/link/handshake.h"

namespace venturi {
namespace {

// Unlike a duplicate, a split runs none of the user's attribute callbacks.
OwnedComm private_copy(const Membership& user) {
  // Running out of communicators is our affair.
  const ErrorsReturn quietly(user.comm);
  return OwnedComm::from(
      [&](MPI_Comm* out) { return PMPI_Comm_split(user.comm, 0, user.rank, out); });
}

}  // namespace

std::unique_ptr<Channel> Channel::open(const Membership& user, Need need,
                                       const std::function<bool(int)>& wanted) {
  const auto everywhere = [&](const auto& thing) {
    return all_agree(user.comm, user.inter, static_cast<bool>(thing));
  };
  std::unique_ptr<Channel> channel(new Channel(need));
  std::array<std::int64_t, 2> facts{channel->reservation_ ? 0 : 1, device_driver_loaded() ? 1 : 0};
  venturi::agree_on_maximum(user.comm, user.inter, facts);
  if (facts[0] != 0) return nullptr;
  channel->any_device_driver_ = facts[1] != 0;

  channel->comm_.emplace(private_copy(user));
  if (!everywhere(*channel->comm_)) return nullptr;
  if (user.inter) {
    channel->comm_.emplace(OwnedComm::from(
        [&](MPI_Comm* out) { return PMPI_Intercomm_merge(channel->comm(), 0, out); }));
    if (!everywhere(*channel->comm_)) return nullptr;
  }
  const OwnedComm node = OwnedComm::from([&](MPI_Comm* out) {
    return PMPI_Comm_split_type(channel->comm(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, out);
  });
  if (!everywhere(node)) return nullptr;

  channel->map_nodes(user, node.get());
  if (!wanted(channel->nodes_)) return nullptr;
  if (channel->nodes_ > 1) channel->segment_.attach(node.get());
  channel->transport_.emplace(channel->comm(), channel->rank_, user.all_ranks());
  return channel;
}

void Channel::map_nodes(const Membership& user, MPI_Comm node) {
  check(PMPI_Comm_rank(comm(), &rank_));
  first_local_ = rank_ - user.rank;
  first_peer_ = user.inter && first_local_ == 0 ? user.size : 0;

  // A node is named by its lowest rank, which needs nothing of the order within `node`.
  int label = rank_;
  check(PMPI_Allreduce(MPI_IN_PLACE, &label, 1, MPI_INT, MPI_MIN, node));
  std::vector<int> labels(user.all_ranks());
  check(PMPI_Allgather(&label, 1, MPI_INT, labels.data(), 1, MPI_INT, comm()));
  nodes_ = 0;
  for (int rank = 0; rank < user.all_ranks(); ++rank) nodes_ += labels[rank] == rank ? 1 : 0;

  // Whoever asks for our schedules on a single node wants the codecs, which work between nodes.
  const auto group = [&](int first, int size) {
    return nodes_ == 1 ? Group::flat(size, first)
                       : Group(std::span(labels).subspan(first, size), first);
  };
  local_ = group(first_local_, user.size);
  if (user.inter) remote_ = group(first_peer_, user.peers);
}

void Channel::agree_on_maximum(const Group* team, std::span<std::int64_t> values) const {
  if (team == nullptr) {
    check(PMPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT64_T,
                         MPI_MAX, comm()));
    return;
  }
  const Links tree = links(Route::binomial, team->position(team->seat(rank_)), team->size());
  std::vector<std::int64_t> heard(values.size());
  for (const int child : tree.children) {
    transport_->receive_note(team->ranks()[child], heard);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::max(values[i], heard[i]);
  }
  if (tree.parent) {
    transport_->send_note(team->ranks()[*tree.parent], values);
    transport_->receive_note(team->ranks()[*tree.parent], values);
  }
  for (const int child : tree.children) transport_->send_note(team->ranks()[child], values);
}

}  // namespace venturi
