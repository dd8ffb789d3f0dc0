// The ranks of one of the program's communicators, as ranks of the job. Finding them sends nothing,
// so a call that may not wait can do it.
#pragma once

#include <memory>
#include <vector>

#include "shim/comm/membership.h"
#include "shim/transport/peer_table.h"

namespace venturi {

struct Members {
  /// Null, on all ranks alike, if it would take too long. The communicator must not be foreign.
  static std::shared_ptr<const Members> find(const Membership& user);

  [[nodiscard]] int size() const { return static_cast<int>(job_ranks.size()); }
  [[nodiscard]] int rank() const { return first_local + user.rank; }
  /// As they are if all ranks receive on the same tags.
  [[nodiscard]] std::vector<Endpoint> endpoints(int first_tag) const;

  /// Its handle may have been freed.
  Membership user;
  /// Both groups, in the order of a Channel.
  std::vector<int> job_ranks;
  int first_local = 0;
  int first_peer = 0;
};

}  // namespace venturi
