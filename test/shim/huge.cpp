// Messages of more than 2 GiB, and of more than 2^31 elements.
#include "test/catch.h"
#include "test/shim/fixture/pages.h"
#include "test/shim/fixture/trial.h"

namespace venturi::test {
namespace {

constexpr std::size_t huge_bytes = (std::size_t{1} << 31) + 123456;

/// Marks lie on both sides of 2^31 and at the end; the pages between them stay untouched zeros.
std::vector<std::size_t> marked_places() {
  std::vector<std::size_t> places{(std::size_t{1} << 31) - 1, std::size_t{1} << 31, huge_bytes - 1};
  for (std::size_t place = 5; place < huge_bytes; place += 50000017) places.push_back(place);
  return places;
}

TEST_CASE("Sizes and offsets past 2 GiB work", "[huge]") {
  use_rule({.codec = Codec::raw, .chunk_bytes = 0});
  const Communicator comm = everyone();
  const Pages<std::uint8_t> message(huge_bytes);
  std::uint8_t mark = 0;
  // The marks travel from rank 0 to rank 1.
  const auto require_delivery = [&](const std::function<void()>& call) {
    ++mark;
    for (const std::size_t place : marked_places()) message[place] = comm.rank == 0 ? mark : 0;
    REQUIRE(traffic_of(call).accelerated_calls == 1);
    for (const std::size_t place : marked_places()) REQUIRE(message[place] == mark);
  };
  constexpr int doubles = int(huge_bytes / sizeof(double));
  const Datatype whole(MPI_Type_contiguous, doubles, MPI_DOUBLE);
  require_delivery([&] {
    const bool as_one = comm.rank == 1;
    MPI_Bcast(message.data(), as_one ? 1 : doubles, as_one ? whole.get() : MPI_DOUBLE, 0,
              comm.handle);
  });
  require_delivery([&] {
    const std::array counts{doubles, 0};
    const std::array offsets{0, doubles};
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, message.data(), counts.data(),
                   offsets.data(), MPI_DOUBLE, comm.handle);
  });
#if MPI_VERSION >= 4
  require_delivery([&] { MPI_Bcast_c(message.data(), huge_bytes, MPI_BYTE, 0, comm.handle); });
  require_delivery([&] {
    const bool root = comm.rank == 1;
    MPI_Reduce_c(root ? MPI_IN_PLACE : message.data(), root ? message.data() : nullptr, huge_bytes,
                 MPI_UINT8_T, MPI_SUM, 1, comm.handle);
  });
#endif
}

}  // namespace
}  // namespace venturi::test
