// Receive counts that give the room for a message, and not its size.
#include "test/shim/fixture/room.h"

#include "test/shim/fixture/stand_in.h"

namespace venturi::test {
namespace {

TEST_CASE("A receive count may be larger than its message", "[room]") {
  const auto [entry, bound] =
      GENERATE(std::pair{Entry::nonblocking, coarse}, std::pair{Entry::persistent, Bound{}});
  const Pretend machine({.nodes = {0, 1, 2}});
  for (const Collective collective : forms_with_room) {
    use_rule(
        {.bound = bound,
         .more = "min_pair_bytes = '16KiB'\ncollective = '" + std::string(name(collective)) + "'"});
    check_all_rooms(everyone(), collective, entry, bound.absolute);
  }
}

// Not for verify mode, since MPICH's own Iallgatherv does not end with some of these counts.
TEST_CASE("The blocks of an Allgatherv may have room", "[gathered-room]") {
  use_rule({.bound = coarse, .more = "min_bytes = '16KiB'"});
  const Pretend machine({.nodes = {0, 1, 2}});
  check_allgatherv_rooms(everyone(), GENERATE(Entry::nonblocking, Entry::persistent), 0);
}

TEST_CASE("Only a rule that names a form with room takes it", "[room]") {
  use_rule({.more = "min_pair_bytes = '16KiB'"});
  const Pretend machine({.nodes = {0, 1, 2}});
  const Communicator comm = everyone();
  for (const Collective collective : forms_with_room) {
    for (const int values : {10, 6000}) {
      REQUIRE(check_room(comm, {collective, [=](int) { return values; },
                                [](int, int) { return 5000; }, Entry::nonblocking}) == 0);
    }
  }
}

}  // namespace
}  // namespace venturi::test
