#include "tools/bench/mpi/job.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <sstream>
#include <stdexcept>

#include "config/settings.h"

namespace venturi::bench {

Job::Job() {
  const auto start = std::chrono::steady_clock::now();
  MPI_Init(nullptr, nullptr);
  init_seconds_ = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  int ranks = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  PMPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Comm node = MPI_COMM_NULL;
  PMPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  int leader = 0;
  PMPI_Allreduce(&rank_, &leader, 1, MPI_INT, MPI_MIN, node);
  PMPI_Comm_free(&node);
  leaders_.resize(std::size_t(ranks));
  leaders_ = collect(load_settings(environ, "").ranks_as_nodes ? rank_ : leader);
  for (int r = 0; r < ranks; ++r) nodes_ += int(leaders_[std::size_t(r)] == r);
}

Job::~Job() { MPI_Finalize(); }

std::string Job::first_complaint(std::string own) const {
  const auto lengths = collect(int(own.size()));
  const auto first = std::find_if(lengths.begin(), lengths.end(), [](int n) { return n > 0; });
  if (first == lengths.end()) return {};
  const int sender = int(first - lengths.begin());
  own.resize(std::size_t(*first));
  PMPI_Bcast(own.data(), *first, MPI_CHAR, sender, MPI_COMM_WORLD);
  const bool all = std::count(lengths.begin(), lengths.end(), 0) == 0;
  return all ? own : fmt::format("rank {}: {}", sender, own);
}

void Job::together(const std::function<void()>& step) const {
  std::string complaint;
  try {
    step();
  } catch (const std::bad_alloc&) {
    complaint = "out of memory";
  } catch (const std::exception& error) {
    complaint = error.what();
  }
  complaint = first_complaint(complaint);
  if (!complaint.empty()) throw std::runtime_error(complaint);
}

double largest_of_all(double own) {
  double largest = 0;
  PMPI_Allreduce(&own, &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return largest;
}

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  PMPI_Get_library_version(text.data(), &length);
  const std::string all = text.data();
  std::istringstream line(all.substr(0, all.find_first_of(",\n")));
  std::string version;
  for (std::string word; line >> word;) {
    if (word != "Version:") version += (version.empty() ? "" : " ") + word;
  }
  return version;
}

Communicator::Communicator(const Job& job, const Case& c) {
  if (is_neighbourhood(c.collective)) {
    const int length = job.ranks();
    const int periodic = 1;
    PMPI_Cart_create(MPI_COMM_WORLD, 1, &length, &periodic, 0, &handle_);
    return;
  }
  const std::optional<Groups>& groups = c.groups;
  if (!groups) {
    PMPI_Comm_dup(MPI_COMM_WORLD, &handle_);
    return;
  }
  const bool first = job.rank() < groups->first;
  MPI_Comm group = MPI_COMM_NULL;
  PMPI_Comm_split(MPI_COMM_WORLD, int(first), job.rank(), &group);
  PMPI_Intercomm_create(group, 0, MPI_COMM_WORLD, first ? groups->first : 0, 0, &handle_);
  PMPI_Comm_free(&group);
}

}  // namespace venturi::bench
