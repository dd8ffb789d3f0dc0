// A sum in place whose result tells which call it came from.
#pragma once

#include <mpi.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include <algorithm>
#include <vector>

namespace venturi::test {

#if MPI_VERSION >= 4
inline constexpr auto allreduce_init = MPI_Allreduce_init;
#else
inline constexpr auto allreduce_init = MPIX_Allreduce_init;
#endif

class Sum {
 public:
  Sum(MPI_Comm comm, int label, int count = 20000) : comm_(comm), label_(label), values_(count) {
    MPI_Comm_rank(comm, &rank_);
    MPI_Comm_size(comm, &ranks_);
    refill();
  }

  void refill() {
    for (std::size_t i = 0; i < values_.size(); ++i) values_[i] = term(i) + rank_;
  }

  void run() { MPI_Allreduce(MPI_IN_PLACE, values_.data(), count(), MPI_DOUBLE, MPI_SUM, comm_); }

  MPI_Request start() {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, values_.data(), count(), MPI_DOUBLE, MPI_SUM, comm_, &request);
    return request;
  }

  MPI_Request init() {
    MPI_Request request = MPI_REQUEST_NULL;
    allreduce_init(MPI_IN_PLACE, values_.data(), count(), MPI_DOUBLE, MPI_SUM, comm_, MPI_INFO_NULL,
                   &request);
    return request;
  }

  [[nodiscard]] bool is_right() const {
    std::size_t i = 0;
    return std::ranges::all_of(
        values_, [&](double value) { return value == ranks_ * (term(i++) + (ranks_ - 1) / 2.0); });
  }

 private:
  [[nodiscard]] int count() const { return static_cast<int>(values_.size()); }
  [[nodiscard]] double term(std::size_t i) const { return 1000.0 * label_ + double(i % 512); }

  MPI_Comm comm_;
  int label_;
  int rank_ = 0;
  int ranks_ = 0;
  std::vector<double> values_;
};

inline int wait_for(MPI_Request request) { return MPI_Wait(&request, MPI_STATUS_IGNORE); }

inline int wait_for(std::vector<MPI_Request>& requests) {
  std::vector<MPI_Status> statuses(requests.size());
  return MPI_Waitall(int(requests.size()), requests.data(), statuses.data());
}

}  // namespace venturi::test
