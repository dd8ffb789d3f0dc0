#include "test/sends/support.h"

#include <bit>
#include <random>
#include <utility>

namespace venturi::test {
namespace {

/// Taken before MPI_Init, and inverted so that the library does not find it.
const volatile auto inverted_receive =
    ~reinterpret_cast<std::uintptr_t>(dlsym(RTLD_NEXT, "PMPI_Recv"));

std::uint64_t saved_bytes() {
  const Traffic traffic = find_control()->traffic();
  return traffic.raw_bytes - traffic.wire_bytes;
}

}  // namespace

int rank() {
  static const int own = [] {
    const int level = std::getenv("TEST_THREADS") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    int number = 0;
    MPI_Init_thread(nullptr, nullptr, level, &number);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &number);
    return number;
  }();
  return own;
}

Link::Link(const std::string& keys) {
  rank();
  MPI_Barrier(MPI_COMM_WORLD);
  const std::string policy = "version = 1\n[[rule]]\npoint_to_point = true\n" + keys;
  REQUIRE(find_control()->use_policy(policy.c_str()));
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  saved_bytes_ = saved_bytes();
}

Link::~Link() {
  if (comm != MPI_COMM_NULL) MPI_Comm_free(&comm);
}

bool Link::sent_frames() { return std::exchange(saved_bytes_, saved_bytes()) < saved_bytes(); }

Values pattern(int count, int seed) {
  Values values(count);
  for (int i = 0; i < count; ++i) values[i] = (i * 7 + seed) % 101 + 0.5;
  return values;
}

Values noise(int count) {
  std::mt19937_64 random(count);
  Values values(count);
  for (double& value : values) value = std::bit_cast<double>(random() & ~(std::uint64_t{1} << 62));
  return values;
}

void send_frame(Link& link, int tag, int count) {
  REQUIRE(MPI_Send(pattern(count, tag).data(), count, MPI_DOUBLE, 1, tag, link) == MPI_SUCCESS);
  REQUIRE(link.sent_frames());
}

int count_in(const MPI_Status& status, MPI_Datatype type) {
  int count = -1;
  MPI_Get_count(&status, type, &count);
  return count;
}

int class_of(int error) {
  MPI_Error_class(error, &error);
  return error;
}

int receive_raw(std::vector<char>& bytes, int source, int tag, MPI_Comm comm) {
  MPI_Status status;
  const auto native_receive = reinterpret_cast<decltype(&PMPI_Recv)>(~inverted_receive);
  native_receive(bytes.data(), int(bytes.size()), MPI_BYTE, source, tag, comm, &status);
  bytes.resize(count_in(status, MPI_BYTE));
  return int(bytes.size());
}

}  // namespace venturi::test
