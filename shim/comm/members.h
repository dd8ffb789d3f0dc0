// The ranks of one of the user's communicators, as ranks of the job. Finding them sends nothing.
#pragma once

#include <vector>

#include "shim/comm/membership.h"

namespace venturi::nonblocking {

struct Members {
  /// The communicator must not reach into another job.
  explicit Members(const Membership& membership);

  [[nodiscard]] int size() const { return static_cast<int>(job_ranks.size()); }
  [[nodiscard]] int rank() const { return first_local + user.rank; }

  /// Its handle may have been freed.
  Membership user;
  /// Both groups, in the order of a Channel.
  std::vector<int> job_ranks;
  int first_local = 0;
  int first_peer = 0;
};

}  // namespace venturi::nonblocking
