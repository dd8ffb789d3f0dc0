// Times many pending requests between two ranks. With sends on, no call of a process can go past
// the library, so this is run twice: natively, and under `venturi run --point-to-point true`.
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <vector>

namespace {

constexpr int messages = 10'000;
/// Just large enough for the built-in rule for sends.
constexpr int values_each = 2048;
constexpr int repetitions = 5;

class Exchange {
 public:
  Exchange() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    for (std::size_t i = 0; i < values_.size(); ++i) values_[i] = double(i % 101) + 0.5;
  }

  [[nodiscard]] bool is_sender() const { return rank_ == 0; }

  /// Both ranks start all their requests, and complete them one by one.
  void wait_for_any() {
    for (int i = 0; i < messages; ++i) start(i);
    for (int done = 0, index = 0; done < messages; ++done) {
      MPI_Waitany(messages, requests_.data(), &index, MPI_STATUS_IGNORE);
    }
  }

  /// The sender frees each request at once.
  void free_sends() {
    for (int i = 0; i < messages; ++i) {
      start(i);
      if (is_sender()) MPI_Request_free(&requests_[i]);
      MPI_Wait(&requests_[i], MPI_STATUS_IGNORE);
    }
  }

 private:
  void start(int message) {
    double* const data = &values_[std::size_t(message) * values_each];
    if (is_sender()) {
      MPI_Isend(data, values_each, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, &requests_[message]);
    } else {
      MPI_Irecv(data, values_each, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests_[message]);
    }
  }

  int rank_ = 0;
  std::vector<double> values_ = std::vector<double>(std::size_t{messages} * values_each);
  std::vector<MPI_Request> requests_ = std::vector<MPI_Request>(messages);
};

void print_median_time(const char* name, Exchange& exchange, void (Exchange::*run)()) {
  std::vector<double> times;
  for (int repetition = 0; repetition < repetitions; ++repetition) {
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    (exchange.*run)();
    MPI_Barrier(MPI_COMM_WORLD);
    times.push_back(MPI_Wtime() - start);
  }
  std::ranges::sort(times);
  if (exchange.is_sender()) std::printf("%s: %.3f s\n", name, times[repetitions / 2]);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks == 2) {
    Exchange exchange;
    print_median_time("Waitany over 10,000 requests", exchange, &Exchange::wait_for_any);
    print_median_time("10,000 freed sends", exchange, &Exchange::free_sends);
  } else {
    (void)std::fputs("this needs 2 ranks\n", stderr);
  }
  MPI_Finalize();
  return ranks == 2 ? 0 : 2;
}
