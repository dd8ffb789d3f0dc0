// Rank 0 sends, and rank 1 receives, unless a test says otherwise.
#pragma once

#include <mpi.h>

#include <functional>
#include <string>
#include <vector>

#include "shim/control.h"
#include "test/catch.h"

namespace venturi::test {

using Values = std::vector<double>;

inline constexpr int large = 10'000;
inline constexpr double untouched = -7;

/// Initialises MPI at its first use.
int rank();

/// A copy of MPI_COMM_WORLD on which errors return, under a policy whose only rule takes sends.
class Link {
 public:
  explicit Link(const std::string& keys = "min_nodes = 1\nmin_bytes = 0");
  ~Link();
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;

  operator MPI_Comm() const { return comm; }

  /// Whether this rank has sent a frame since the last time that this was asked.
  bool sent_frames();

  MPI_Comm comm = MPI_COMM_NULL;

 private:
  std::uint64_t saved_bytes_ = 0;
};

/// They shrink without loss.
Values pattern(int count, int seed = 0);
/// They do not.
Values noise(int count);

/// Sends `pattern(count, tag)` to rank 1, and checks that it went as a frame.
void send_frame(Link& link, int tag = 0, int count = large);

int count_in(const MPI_Status& status, MPI_Datatype type = MPI_DOUBLE);
int class_of(int error);

/// The MPI's own MPI_Recv, which shows what travels.
int receive_raw(std::vector<char>& bytes, int source, int tag, MPI_Comm comm);

}  // namespace venturi::test
