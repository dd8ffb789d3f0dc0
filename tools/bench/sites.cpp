// Times what finding a call's site adds to a send. It runs on 2 ranks under `venturi run`, and sets
// its own policies.
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <string>
#include <vector>

#include "shim/control.h"

namespace {

constexpr int sends = 2000;
constexpr int rounds = 9;
/// More than a walk visits.
constexpr int depth = 20;

struct Case {
  const char* name;
  /// Empty for a rule without sites.
  const char* place;
};

constexpr std::array<Case, 3> cases{{
    {"no sites", ""},
    {"site is the caller of MPI", "*:*time_one_send"},
    {"no site among 16 callers", "*:no_such_function"},
}};

/// The data is integers, so that every case encodes it alike.
bool use_policy(const venturi::Control& control, const std::string& place) {
  std::string policy = "[[rule]]\npoint_to_point = true\nmin_nodes = 1\nmin_bytes = 1024\n";
  if (!place.empty()) policy += "[[rule.site]]\ncalled_from = '" + place + "'\n";
  return control.use_policy((policy + "abs_error = 1\n").c_str());
}

[[gnu::noinline]] double time_one_send(std::vector<int>& data, MPI_Comm comm) {
  const double start = MPI_Wtime();
  MPI_Send(data.data(), int(data.size()), MPI_INT, 1, 0, comm);
  const double time = MPI_Wtime() - start;
  MPI_Recv(nullptr, 0, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE);
  return time;
}

[[gnu::noinline]] double beneath(int frames, std::vector<int>& data, MPI_Comm comm) {
  // Through a pointer and with a store afterwards, so that each frame stays.
  static auto* volatile again = beneath;
  const volatile double time =
      frames == 0 ? time_one_send(data, comm) : again(frames - 1, data, comm);
  return time;
}

double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// On rank 0.
double median_send_time(int rank, int values) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  std::vector<int> data(values);
  std::vector<double> times(sends);
  for (double& time : times) {
    if (rank == 0) {
      time = beneath(depth, data, comm);
    } else {
      MPI_Recv(data.data(), values, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
      MPI_Send(nullptr, 0, MPI_INT, 0, 0, comm);
    }
  }
  MPI_Comm_free(&comm);
  return median(times);
}

bool print_times(const venturi::Control& control, int rank, int values) {
  std::array<std::vector<double>, cases.size()> times;
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < cases.size(); ++i) {
      MPI_Barrier(MPI_COMM_WORLD);
      if (!use_policy(control, cases.at(i).place)) return false;
      times.at(i).push_back(median_send_time(rank, values));
    }
  }
  for (std::size_t i = 0; rank == 0 && i < cases.size(); ++i) {
    std::printf("%5zu bytes, %-26s %6.2f us (%+.2f)\n", values * sizeof(int), cases.at(i).name,
                1e6 * median(times.at(i)), 1e6 * (median(times.at(i)) - median(times[0])));
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const venturi::Control* const control = venturi::find_control();
  const bool done = ranks == 2 && control != nullptr && print_times(*control, rank, 2) &&
                    print_times(*control, rank, 4096);
  if (!done) (void)std::fputs("this needs 2 ranks, under venturi run\n", stderr);
  MPI_Finalize();
  return done ? 0 : 2;
}
