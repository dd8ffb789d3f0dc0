// The memory that frames take, at their sender and at their receiver.
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "test/sends/support.h"

namespace venturi::test {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// They shrink to half.
Values half_zeros(std::size_t bytes) {
  Values values = noise(int(bytes / sizeof(double) / 2));
  values.resize(bytes / sizeof(double));
  return values;
}

class AddressSpaceLimit {
 public:
  explicit AddressSpaceLimit(std::size_t spare_bytes) {
    std::size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    getrlimit(RLIMIT_AS, &before_);
    const rlimit limit{pages * sysconf(_SC_PAGESIZE) + spare_bytes, before_.rlim_max};
    REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0);
  }
  ~AddressSpaceLimit() { setrlimit(RLIMIT_AS, &before_); }
  AddressSpaceLimit(const AddressSpaceLimit&) = delete;
  AddressSpaceLimit& operator=(const AddressSpaceLimit&) = delete;

 private:
  rlimit before_{};
};

}  // namespace

TEST_CASE("A message whose frame would not fit the scratch goes natively", "[memory]") {
  Link link;
  for (const std::size_t mebibytes : {12, 20}) {
    const Values sent = half_zeros(mebibytes * mebibyte);
    Values got(sent.size(), untouched);
    const int count = int(sent.size());
    if (rank() == 0) MPI_Send(sent.data(), count, MPI_DOUBLE, 1, 0, link);
    if (rank() == 1) MPI_Recv(got.data(), count, MPI_DOUBLE, 0, 0, link, MPI_STATUS_IGNORE);
    REQUIRE((rank() == 0 ? link.sent_frames() == (mebibytes == 12) : got == sent));
  }
}

TEST_CASE("Frames in flight share a fixed amount, which their completion frees", "[memory]") {
  Link link;
  const Values sent = half_zeros(mebibyte);
  const int count = int(sent.size());
  std::vector<MPI_Request> requests(40);
  for (int round = 0; round < 2; ++round) {
    int frames = 0;
    for (MPI_Request& request : requests) {
      if (rank() == 1) break;
      MPI_Isend(sent.data(), count, MPI_DOUBLE, 1, 0, link, &request);
      frames += link.sent_frames() ? 1 : 0;
    }
    MPI_Barrier(link);
    if (rank() == 0) {
      MPI_Waitall(int(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
      REQUIRE((frames >= 28 && frames <= 32));
      continue;
    }
    for (std::size_t message = 0; message < requests.size(); ++message) {
      Values got(count, untouched);
      MPI_Recv(got.data(), count, MPI_DOUBLE, 0, 0, link, MPI_STATUS_IGNORE);
      REQUIRE((got == sent));
    }
  }
}

// MPI sends the short frame at once, where it would hold this message until it is received.
TEST_CASE("A sender gets only so far ahead of its receiver", "[memory]") {
  Link link;
  constexpr int most_messages = 10'000;
  const Values sent(large, 1.5);
  MPI_Request request = MPI_REQUEST_NULL;
  int messages = 0;
  for (int done = 1; done != 0 && messages < most_messages; ++messages) {
    if (rank() == 0) MPI_Isend(sent.data(), large, MPI_DOUBLE, 1, 0, link, &request);
    if (rank() == 0) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    // The send may only be slow to leave.
    const auto is_slow = [&] { return MPI_Bcast(&done, 1, MPI_INT, 0, link), done == 0; };
    for (int chance = 0; is_slow() && chance < 10; ++chance) {
      MPI_Barrier(link);
      if (rank() == 0) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
  }
  CHECK((messages > 100 && messages < most_messages));
  for (int message = 0; rank() == 1 && message < messages; ++message) {
    Values got(large);
    MPI_Status status;
    MPI_Recv(got.data(), large, MPI_DOUBLE, 0, 0, link, &status);
    REQUIRE((got == sent && count_in(status) == large));
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

TEST_CASE("A rank that is short of memory still sends and receives", "[memory]") {
  Link link;
  // Of a size for which no memory is left over from the other tests.
  const Values sent = half_zeros(3 * mebibyte);
  const int count = int(sent.size());
  for (const int short_rank : {1, 0}) {
    Values got(count, untouched);
    {
      const AddressSpaceLimit limit(rank() == short_rank ? 2 * mebibyte : 1024 * mebibyte);
      CHECK((rank() == 0 ? MPI_Send(sent.data(), count, MPI_DOUBLE, 1, 0, link)
                         : MPI_Recv(got.data(), count, MPI_DOUBLE, 0, 0, link,
                                    MPI_STATUS_IGNORE)) == MPI_SUCCESS);
    }
    if (rank() == 1) REQUIRE((got == sent));
    if (rank() == 0 && short_rank == 1) REQUIRE(link.sent_frames());
  }
}

}  // namespace venturi::test
