#include "shim/progress/queue_link.h"

#include <algorithm>
#include <bit>

#include "shim/log.h"
#include "shim/progress/failure_notices.h"
#include "shim/progress/progress.h"

namespace venturi::nonblocking {
namespace {

struct Tags {
  int take() {
    const std::lock_guard lock(mutex);
    if (free.empty()) {
      // Now, so that giving one back cannot fail.
      free.reserve(std::bit_ceil(std::size_t(made) + 1));
      return ++made;
    }
    const int tag = free.back();
    free.pop_back();
    return tag;
  }

  void give_back(int tag) {
    const std::lock_guard lock(mutex);
    free.push_back(tag);
  }

  std::mutex mutex;
  /// Zero is set aside too, for MPI_COMM_WORLD.
  int made = FailureNotices::tag;
  std::vector<int> free;
};

// Never destroyed: communicators may be freed while the process exits.
Tags& tags() {
  static Tags& instance = *new Tags;
  return instance;
}

/// The failure belongs to no one call, and the other ranks would wait for ever.
void require(int code) {
  if (code != MPI_SUCCESS) stop_job("a message that orders nonblocking collectives has failed");
}

}  // namespace

MpiAgreement::MpiAgreement(MPI_Comm comm, std::shared_ptr<const Members> members)
    : comm_(comm), members_(std::move(members)) {}

MpiAgreement::MpiAgreement(MPI_Comm comm, std::shared_ptr<const Members> members, bool has_part,
                           int channel_tag)
    : comm_(comm),
      members_(std::move(members)),
      own_{tags().take(), has_part ? 1 : 0, channel_tag},
      stage_(Stage::gathering_peers),
      announcements_(members_->size()),
      requests_{MPI_REQUEST_NULL} {
  check_raised(PMPI_Iallgather(&own_, Announcement::ints, MPI_INT,
                               &announcements_[members_->first_peer], Announcement::ints, MPI_INT,
                               members_->user.comm, requests_.data()));
}

MpiAgreement::~MpiAgreement() {
  if (own_.tag != 0) tags().give_back(own_.tag);
}

void MpiAgreement::begin(const Values& own) noexcept {
  largest_ = heard_ = own;
  round_ = 0;
}

std::optional<Agreement::Values> MpiAgreement::test() noexcept {
  while (messages_done()) {
    if (stage_ != Stage::ready) {
      continue_set_up();
      continue;
    }
    std::ranges::transform(largest_, heard_, largest_.begin(), std::ranges::max);
    if (unused_ || std::int64_t{1} << round_ >= members_->size()) return largest_;
    post_round();
  }
  return std::nullopt;
}

std::optional<int> MpiAgreement::awaited() const noexcept {
  if (round_ == 0) return std::nullopt;
  return members_->job_ranks[writer_at(1 << (round_ - 1))];
}

bool MpiAgreement::messages_done() {
  for (bool done = false; !requests_.empty(); requests_.pop_back()) {
    require(nonblocking::test(requests_.back(), done));
    if (!done) return false;
  }
  return true;
}

void MpiAgreement::continue_set_up() {
  // Between groups, either both have a rank with a part or neither has.
  unused_ = std::ranges::none_of(announcements_, &Announcement::has_part);
  if (stage_ == Stage::gathering_peers && members_->user.inter && !unused_) {
    stage_ = Stage::gathering_own_group;
    return hear_of_own_group();
  }
  if (stage_ == Stage::gathering_own_group) {
    stage_ = Stage::passing_on;
    return pass_on_own_group();
  }
  for (int round = 0; std::int64_t{1} << round < members_->size(); ++round) {
    tags_.at(round) = announcements_[reader_at(1 << round)].tag;
  }
  if (own_.channel_tag != 0) {
    for (int member = 0; member < members_->size(); ++member) {
      endpoints_.push_back({members_->job_ranks[member], announcements_[member].channel_tag});
    }
  }
  announcements_ = std::vector<Announcement>();
  stage_ = Stage::ready;
}

/// A group has heard only of the other. As many ranks as the smaller group has now hear from the
/// other group, and pass it on in a tree.
void MpiAgreement::hear_of_own_group() {
  const Members& members = *members_;
  const Membership& user = members.user;
  const int pairs = std::min(user.size, user.peers);
  int writer = members.first_peer + user.rank;
  if (user.rank < pairs) {
    send_announcements(members.first_peer, user.peers, writer);
  } else {
    writer = members.rank() - pairs * int(std::bit_floor(unsigned(user.rank / pairs)));
  }
  require(PMPI_Irecv(&announcements_[members.first_local], user.size * Announcement::ints, MPI_INT,
                     members.job_ranks[writer], own_.tag, comm_, &requests_.emplace_back()));
}

void MpiAgreement::pass_on_own_group() {
  const Membership& user = members_->user;
  for (std::int64_t informed = std::min(user.size, user.peers); user.rank + informed < user.size;
       informed *= 2) {
    if (user.rank >= informed) continue;
    send_announcements(members_->first_local, user.size, members_->rank() + int(informed));
  }
}

void MpiAgreement::send_announcements(int first, int count, int reader) {
  require(PMPI_Isend(&announcements_[first], count * Announcement::ints, MPI_INT,
                     members_->job_ranks[reader], announcements_[reader].tag, comm_,
                     &requests_.emplace_back()));
}

int MpiAgreement::reader_at(int distance) const {
  return (members_->rank() + members_->size() - distance) % members_->size();
}

int MpiAgreement::writer_at(int distance) const {
  return (members_->rank() + distance) % members_->size();
}

void MpiAgreement::post_round() {
  const std::vector<int>& job_ranks = members_->job_ranks;
  const int distance = 1 << round_;
  const int writer = writer_at(distance);
  require(PMPI_Irecv(heard_.data(), int(heard_.size()), MPI_INT64_T, job_ranks[writer], own_.tag,
                     comm_, &requests_.emplace_back()));
  require(PMPI_Isend(largest_.data(), int(largest_.size()), MPI_INT64_T,
                     job_ranks[reader_at(distance)], tags_.at(round_++), comm_,
                     &requests_.emplace_back()));
}

}  // namespace venturi::nonblocking
