// A communicator of our own.
#pragma once

#include <mpi.h>

#include <utility>

namespace venturi {

class OwnedComm {
 public:
  OwnedComm() = default;
  OwnedComm(OwnedComm&& other) noexcept : comm_(std::exchange(other.comm_, MPI_COMM_NULL)) {}
  OwnedComm& operator=(OwnedComm&&) = delete;
  ~OwnedComm() {
    if (comm_ == MPI_COMM_NULL) return;
    int finalized = 0;
    PMPI_Finalized(&finalized);
    if (finalized == 0) PMPI_Comm_free(&comm_);
  }

  /// From a call that creates a communicator; null if that fails.
  template <class Create>
  static OwnedComm from(Create create) {
    OwnedComm owned;
    MPI_Comm comm = MPI_COMM_NULL;
    if (create(&comm) == MPI_SUCCESS && comm != MPI_COMM_NULL) {
      owned.comm_ = comm;
      PMPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    }
    return owned;
  }

  [[nodiscard]] MPI_Comm get() const { return comm_; }
  explicit operator bool() const { return comm_ != MPI_COMM_NULL; }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

}  // namespace venturi
