// A rank's place in one of the user's communicators.
#pragma once

#include <mpi.h>

#include "shim/errors.h"

namespace venturi {

struct Membership {
  static Membership of(MPI_Comm comm) {
    Membership user{comm};
    int inter = 0;
    check_raised(PMPI_Comm_test_inter(comm, &inter));
    user.inter = inter != 0;
    check_raised(PMPI_Comm_rank(comm, &user.rank));
    check_raised(PMPI_Comm_size(comm, &user.size));
    user.peers = user.size;
    if (user.inter) check_raised(PMPI_Comm_remote_size(comm, &user.peers));
    return user;
  }

  [[nodiscard]] int all_ranks() const { return inter ? size + peers : size; }

  MPI_Comm comm = MPI_COMM_NULL;
  bool inter = false;
  int rank = 0;
  int size = 1;
  /// The ranks that it exchanges data with: the other group, or its own.
  int peers = 1;
};

}  // namespace venturi
