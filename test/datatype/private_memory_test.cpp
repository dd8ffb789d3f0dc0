#include "shim/datatype/private_memory.h"

#include <unistd.h>

#include <array>
#include <vector>

#include "test/catch.h"
#include "test/shim/fixture/pages.h"

// From the linker: where the program's variables without an initial value begin.
extern "C" char edata;

namespace venturi::test {
namespace {

bool is_private(const void* start, std::size_t bytes) {
  const auto first = reinterpret_cast<std::uintptr_t>(start);
  return is_private_memory(first, first + bytes);
}

TEST_CASE("The heap, the stack and static variables that start as zero are private") {
  const std::vector<char> heap(1 << 20);
  const std::array<char, 64> stack{};
  static std::array<char, 1 << 16> zeros;
  CHECK(is_private(heap.data(), heap.size()));
  CHECK(is_private(stack.data(), stack.size()));
  CHECK(is_private(zeros.data(), zeros.size()));
  CHECK(is_private(&edata, zeros.size()));
}

TEST_CASE("Constants are not private") { CHECK_FALSE(is_private("constant", 8)); }

TEST_CASE("One read-only or shared page spoils a range, but one that nobody can read does not") {
  const auto page = std::size_t(getpagesize());
  const Pages<char> pages(3 * page);
  const std::size_t place = GENERATE(0, 1, 2);
  char* const odd = &pages[place * page];
  REQUIRE(mprotect(odd, page, PROT_NONE) == 0);
  CHECK(is_private(pages.data(), pages.size()));
  REQUIRE(mprotect(odd, page, PROT_READ) == 0);
  CHECK_FALSE(is_private(pages.data(), pages.size()));
  CHECK(is_private(&pages[page], page) == (place != 1));
  REQUIRE(mmap(odd, page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
          odd);
  CHECK_FALSE(is_private(pages.data(), pages.size()));
}

}  // namespace
}  // namespace venturi::test
