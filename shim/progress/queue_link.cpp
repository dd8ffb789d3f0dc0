#include "shim/progress/queue_link.h"

#include <algorithm>
#include <bit>

#include "shim/log.h"
#include "shim/progress/progress.h"

namespace venturi::nonblocking {
namespace {

TagSpace take_tags() {
  std::optional<TagSpace> tags = TagSpace::take(TagSpace::Width::notes);
  if (!tags) throw MpiError(MPI_ERR_OTHER);
  return std::move(*tags);
}

}  // namespace

QueueLink::QueueLink(MPI_Comm comm, std::shared_ptr<const Members> members, TagSpace tags)
    : members_(std::move(members)),
      own_{tags.first()},
      transport_(comm, members_->endpoints(own_.queue_tag), members_->rank(), std::move(tags)) {
  transport_.test_with(test_some);
}

QueueLink::QueueLink(MPI_Comm comm, std::shared_ptr<const Members> members)
    : QueueLink(comm, std::move(members), TagSpace::of_world_queue()) {}

QueueLink::QueueLink(MPI_Comm comm, const std::shared_ptr<const Members>& members, bool has_part,
                     int channel_tag)
    : QueueLink(comm, members, take_tags()) {
  own_.has_part = has_part ? 1 : 0;
  own_.channel_tag = channel_tag;
  stage_ = Stage::gathering_peers;
  heard_.resize(members_->size());
  check_raised(PMPI_Iallgather(&own_, Member::ints, MPI_INT, &heard_[members_->first_peer],
                               Member::ints, MPI_INT, members_->user.comm, &gathering_));
}

void QueueLink::begin(const Values& own) noexcept {
  values_ = own;
  agreement_.reset();
}

std::optional<Queue::Link::Values> QueueLink::test() noexcept try {
  while (stage_ != Stage::ready) {
    if (!advance_set_up()) return std::nullopt;
  }
  if (unused_) return values_;
  if (!agreement_) agreement_.emplace(transport_, nullptr, values_);
  return agreement_->test() ? std::optional(values_) : std::nullopt;
} catch (const std::exception&) {
  // The failure belongs to no one call, and the other ranks would wait for ever.
  stop_job("a message that orders nonblocking collectives has failed");
}

std::optional<int> QueueLink::awaited() const noexcept { return transport_.awaited_job_rank(); }

bool QueueLink::advance_set_up() {
  bool gathered = gathering_ == MPI_REQUEST_NULL;
  if (!gathered) check(nonblocking::test(gathering_, gathered));
  if (!gathered || !transport_.notes_are_done()) return false;

  transport_.set_endpoints(endpoints(&Member::queue_tag));
  // Between groups, either both have a rank with a part or neither has.
  unused_ = std::ranges::none_of(heard_, &Member::has_part);
  if (stage_ == Stage::gathering_peers && members_->user.inter && !unused_) {
    stage_ = Stage::gathering_own_group;
    hear_of_own_group();
  } else if (stage_ == Stage::gathering_own_group) {
    stage_ = Stage::passing_on;
    pass_on_own_group();
  } else {
    if (own_.channel_tag != 0) channel_endpoints_ = endpoints(&Member::channel_tag);
    heard_ = std::vector<Member>();
    stage_ = Stage::ready;
  }
  return true;
}

/// A group has heard only of the other. As many ranks as the smaller group has now hear from the
/// other group, and pass it on in a tree.
void QueueLink::hear_of_own_group() {
  const Members& members = *members_;
  const Membership& user = members.user;
  const int pairs = std::min(user.size, user.peers);
  int writer = members.first_peer + user.rank;
  if (user.rank < pairs) {
    transport_.send_note(writer, bytes_of(members.first_peer, user.peers));
  } else {
    writer = members.rank() - pairs * int(std::bit_floor(unsigned(user.rank / pairs)));
  }
  transport_.receive_note(writer, bytes_of(members.first_local, user.size));
}

void QueueLink::pass_on_own_group() {
  const Membership& user = members_->user;
  for (std::int64_t informed = std::min(user.size, user.peers); user.rank + informed < user.size;
       informed *= 2) {
    if (user.rank >= informed) continue;
    transport_.send_note(members_->rank() + int(informed),
                         bytes_of(members_->first_local, user.size));
  }
}

Bytes QueueLink::bytes_of(int first, int count) {
  return std::as_writable_bytes(std::span(heard_).subspan(first, count));
}

std::vector<Endpoint> QueueLink::endpoints(int Member::*tag) const {
  std::vector<Endpoint> all = members_->endpoints(0);
  for (std::size_t member = 0; member < all.size(); ++member)
    all[member].first_tag = heard_[member].*tag;
  return all;
}

}  // namespace venturi::nonblocking
