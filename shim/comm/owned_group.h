// An MPI group that is freed with its owner.
#pragma once

#include <mpi.h>

namespace venturi {

struct OwnedGroup {
  OwnedGroup() = default;
  OwnedGroup(const OwnedGroup&) = delete;
  OwnedGroup& operator=(const OwnedGroup&) = delete;
  ~OwnedGroup() {
    if (handle != MPI_GROUP_NULL && handle != MPI_GROUP_EMPTY) PMPI_Group_free(&handle);
  }

  MPI_Group handle = MPI_GROUP_NULL;
};

}  // namespace venturi
