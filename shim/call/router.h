// Takes all ranks of a call down the same path. Whatever chooses between native MPI and a schedule
// here is known alike to all of them, or is agreed first.
#pragma once

#include <optional>

#include "shim/call/facts.h"
#include "shim/communicator.h"

namespace venturi {

/// Where some rank does not, set-up cannot wait for a large call.
constexpr bool all_know_size(Collective collective, const Membership& user) {
  return user.inter ? collective == Collective::allgather : collective != Collective::alltoallv;
}

/// The call's result; nothing if all that is left is to make the native call.
std::optional<int> route(const Arguments& arguments, const Facts& facts,
                         Communicator& communicator);

}  // namespace venturi
