#include "shim/comm/blocking_channel.h"

#include <algorithm>
#include <vector>

#include "shim/datatype/device.h"
#include "shim/transport/revocation.h"
#include "shim/transport/stall.h"

namespace venturi {
namespace {

/// What a rank tells the others at set-up.
struct Member {
  static constexpr int ints = 3;
  static constexpr int not_ready = -1;

  Endpoint endpoint;
  int has_device_driver = 0;
};
static_assert(sizeof(Member) == Member::ints * sizeof(int));

/// This rank's group, and then the other.
std::vector<Member> gather_members(const Membership& user, Member own) {
  std::vector<Member> members(user.all_ranks());
  Member* const peers = user.inter ? &members[user.size] : members.data();
  check_raised(
      PMPI_Allgather(&own, Member::ints, MPI_INT, peers, Member::ints, MPI_INT, user.comm));
  if (!user.inter) return members;
  // A group hears only of the other, whose first rank now tells it of itself.
  std::vector<int> counts(user.peers);
  const std::vector<int> offsets(user.peers);
  counts.front() = user.size * Member::ints;
  check_raised(PMPI_Allgatherv(peers, user.rank == 0 ? user.peers * Member::ints : 0, MPI_INT,
                               members.data(), counts.data(), offsets.data(), MPI_INT, user.comm));
  return members;
}

}  // namespace

BlockingChannel::BlockingChannel(Communicator& communicator, const Job& job)
    : job_(job), communicator_(communicator), user_(communicator.user()) {
  if (user_.comm != MPI_COMM_WORLD || !job.scratch()) return;
  std::vector<Endpoint> endpoints(user_.size);
  for (int rank = 0; rank < user_.size; ++rank) endpoints[rank].job_rank = rank;
  open_channel(endpoints, 0, TagSpace::of_world(), job.scratch());
  any_device_driver_ = job.any_device_driver();
}

NativeWait BlockingChannel::watch(Collective in_call, Awaited awaited) const {
  return {{.collective = in_call, .ranks = user_.all_ranks()}, awaited, job_.world().rank};
}

std::int64_t BlockingChannel::maximum_of(Collective in_call, std::int64_t own) const {
  const NativeWait wait = watch(in_call, Awaited::set_up);
  // As a double, since MPICH 4.0 takes 128 KiB of stack to reduce integers.
  auto largest = static_cast<double>(own);
  // A group hears only the other's maximum; in a second round that comes back with its own.
  for (int round = 0; round < (user_.inter ? 2 : 1); ++round) {
    double heard = 0;
    check_raised(PMPI_Allreduce(&largest, &heard, 1, MPI_DOUBLE, MPI_MAX, user_.comm));
    largest = std::max(largest, heard);
  }
  return static_cast<std::int64_t>(largest);
}

void BlockingChannel::set_up(Collective in_call, bool with_channel) {
  const NativeWait wait = watch(in_call, Awaited::set_up);
  std::shared_ptr scratch = with_channel ? ScratchReservation::make() : nullptr;
  std::optional<TagSpace> tags = scratch ? TagSpace::take(TagSpace::Width::channel) : std::nullopt;
  std::vector<Member> members =
      gather_members(user_, {{job_.world().rank, tags ? tags->first() : Member::not_ready},
                             device_driver_loaded() ? 1 : 0});
  int first_local = 0;
  if (user_.inter && members[user_.size].endpoint.job_rank < members[0].endpoint.job_rank) {
    std::rotate(members.begin(), members.begin() + user_.size, members.end());
    first_local = user_.peers;
  }

  std::vector<Endpoint> endpoints;
  endpoints.reserve(members.size());
  bool all_ready = true;
  for (const Member& member : members) {
    endpoints.push_back(member.endpoint);
    all_ready = all_ready && member.endpoint.first_tag != Member::not_ready;
    any_device_driver_ = any_device_driver_ || member.has_device_driver != 0;
  }
  driver_confirmed_ = true;
  communicator_.learn_nodes(Form::blocking, count_nodes(*job_.node_map(), endpoints));
  if (!all_ready || !tags) return;
  open_channel(endpoints, first_local, std::move(*tags), std::move(scratch));
}

void BlockingChannel::open_channel(std::span<const Endpoint> endpoints, int first_local,
                                   TagSpace tags, std::shared_ptr<ScratchReservation> scratch) {
  // Ranks may send to one that has revoked the communicator, which never receives those messages.
  if (can_revoke()) tags.retire();
  channel_ = std::make_unique<Channel>(job_, user_, endpoints, first_local, std::move(tags),
                                       std::move(scratch));
  channel_->transport().fail_when([comm = user_.comm] { return is_revoked(comm); });
}

void BlockingChannel::confirm_device_driver() {
  if (std::exchange(driver_confirmed_, true)) return;
  std::int64_t loaded = device_driver_loaded() ? 1 : 0;
  channel_->agree_on_maximum(nullptr, {&loaded, 1});
  any_device_driver_ = loaded != 0;
}

}  // namespace venturi
