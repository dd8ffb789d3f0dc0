// The benchmark's own talk among its ranks. It all goes through PMPI, unseen by the library.
#pragma once

#include <mpi.h>

#include <functional>
#include <string>
#include <vector>

#include "tools/bench/case.h"

namespace venturi::bench {

class Job {
 public:
  Job();
  ~Job();
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int ranks() const { return int(leaders_.size()); }
  [[nodiscard]] int nodes() const { return nodes_; }
  /// What all of MPI_Init took on this rank.
  [[nodiscard]] double init_seconds() const { return init_seconds_; }
  /// For each rank, the lowest rank on its node.
  [[nodiscard]] const std::vector<int>& leaders() const { return leaders_; }

  /// Every rank's `value`.
  template <class T>
  [[nodiscard]] std::vector<T> collect(const T& value) const {
    std::vector<T> all(leaders_.size());
    PMPI_Allgather(&value, sizeof(T), MPI_BYTE, all.data(), sizeof(T), MPI_BYTE, MPI_COMM_WORLD);
    return all;
  }

  /// The complaint of the lowest rank that has one, which it names unless all complain.
  [[nodiscard]] std::string first_complaint(std::string own) const;

  /// Runs a step that does not communicate. If it throws on any rank, this throws on all.
  void together(const std::function<void()>& step) const;

 private:
  int rank_ = 0;
  int nodes_ = 0;
  double init_seconds_ = 0;
  std::vector<int> leaders_;
};

double largest_of_all(double own);

/// The first line of the MPI library's account of itself.
std::string mpi_version();

/// A new communicator of all ranks, about which the library has learnt nothing: between the case's
/// groups, or a periodic ring if its collective needs neighbours.
class Communicator {
 public:
  Communicator(const Job& job, const Case& c);
  ~Communicator() { MPI_Comm_free(&handle_); }
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  [[nodiscard]] MPI_Comm handle() const { return handle_; }

 private:
  MPI_Comm handle_ = MPI_COMM_NULL;
};

}  // namespace venturi::bench
