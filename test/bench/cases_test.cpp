// Describing cases, laying them out and filling them with data.
#include <algorithm>
#include <bit>
#include <cmath>

#include "test/catch.h"
#include "test/config/support.h"
#include "tools/bench/data.h"
#include "tools/bench/layout.h"
#include "tools/bench/request.h"
#include "tools/bench/sparse.h"

namespace venturi::bench {
namespace {

using test::ScratchFolder;

/// Catch2's two versions name their substring matchers differently.
auto mentions(const std::string& part) {
  return Catch::Matchers::Predicate<std::string>(
      [part](const std::string& text) { return text.find(part) != std::string::npos; }, part);
}

Case only_case(const Description& description) {
  const auto cases = expand(description);
  REQUIRE(cases.size() == 1);
  return cases.front();
}

std::vector<float> floats(const Case& c, std::uint64_t seed, std::uint64_t position,
                          std::size_t n) {
  std::vector<float> values(n);
  fill_data(c, seed, position, std::as_writable_bytes(std::span(values)));
  return values;
}

std::vector<double> product(const std::string& matrix, std::size_t rows) {
  const ScratchFolder folder;
  const std::string file = folder.write("file", matrix);
  std::vector<double> y(rows, -1);
  SparseProduct(file, 0).multiply(0, std::as_writable_bytes(std::span(y)));
  return y;
}

TEST_CASE("a sweep has both of its ends") {
  std::vector<std::uint64_t> sizes;
  for (const Case& c : expand({{"collective", {"MPI_Bcast"}}, {"size", {"8:100", "1 KiB"}}})) {
    sizes.push_back(c.size);
  }
  CHECK(sizes == std::vector<std::uint64_t>{8, 32, 100, 1024});
}

TEST_CASE("a case may be nonblocking or an exchange, and its description reads back") {
  CHECK(expand({{"collective", {"all", "iall", "ineighbor", "send", "pingpong"}}}).size() ==
        2 * 19 + 2);
  for (const std::string name : {"iallreduce", "send", "pingpong"}) {
    CHECK(describe(only_case({{"collective", {name}}})).at("collective") == name);
  }
  CHECK(only_case({{"collective", {"MPI_Ibcast"}}}).form == Form::nonblocking);
  CHECK_FALSE(only_case({{"collective", {"send"}}, {"in_place", {"true"}}}).in_place);
}

TEST_CASE("partners are on different nodes, however the ranks are placed") {
  for (const std::vector<int>& leaders : std::vector<std::vector<int>>{
           {0, 0, 2, 2}, {0, 1, 0, 1}, {0, 0, 2, 2, 4, 4}, {0, 0, 0, 3, 3}, {0, 1, 1, 1, 4}}) {
    std::size_t paired = 0;
    for (int rank = 0; rank < int(leaders.size()); ++rank) {
      const int partner = partner_of(rank, leaders).value_or(rank);
      if (partner == rank) continue;
      ++paired;
      CHECK(partner_of(partner, leaders) == rank);
      CHECK(leaders.at(std::size_t(partner)) != leaders.at(std::size_t(rank)));
    }
    CHECK(paired == leaders.size() / 2 * 2);
  }
}

TEST_CASE("keys multiply only the cases that they apply to") {
  CHECK(expand({{"op", {"sum", "max"}}}).size() == 19 + 4);
  CHECK(expand({{"root", {"0", "1"}}}).size() == 19 + 6);
  CHECK(expand({{"counts", {"equal", "proportional"}}}).size() == 19 + 4);
  CHECK(expand({{"in_place", {"false", "true"}}}).size() == 19 + 13);
  CHECK(expand({{"data", {"zeros"}}, {"scale", {"1", "2"}}}).size() == 19);
  CHECK(expand({{"collective", {"neighbor", "neighbor_alltoall"}}}).size() == 5);
  CHECK(expand({{"matrix", {"a.mtx"}}}).size() == 1);
}

TEST_CASE("a file's ending gives the type unless one is stated") {
  CHECK(only_case({{"collective", {"bcast"}}, {"data", {"a.f64"}}}).type == Type::f64);
  CHECK(only_case({{"collective", {"bcast"}}, {"data", {"a.f64"}}, {"type", {"bytes"}}}).type ==
        Type::bytes);
}

TEST_CASE("a described case reads back as itself") {
  for (const Case& c : expand({{"groups", {"3+5"}},
                               {"root", {"2"}},
                               {"in_place", {"true"}},
                               {"counts", {"proportional"}},
                               {"contributors", {"0"}},
                               {"scale", {"1.5e-30"}},
                               {"new_communicator", {"true"}},
                               {"back_to_back", {"7"}}})) {
    Description description;
    for (const auto& [key, value] : describe(c)) description[key] = {value};
    CHECK(describe(only_case(description)) == describe(c));
  }
}

TEST_CASE("flags fill the gaps in a file of cases") {
  const ScratchFolder folder;
  const std::string file =
      folder.write("file",
                   "\xef\xbb\xbf[{\"collective\": [\"bcast\", \"gather\"]},\r\n"
                   " {\"collective\": \"reduce\", \"size\": 1e3, \"in_place\": true}]\r\n");
  const auto cases = load_cases({.keys = {{"size", {"1MiB"}}}, .cases_file = file});
  REQUIRE(cases.size() == 3);
  CHECK(cases[1].size == 1 << 20);
  CHECK(cases[2].size == 1000);
  CHECK(cases[2].in_place);
}

TEST_CASE("a bad file of cases is refused with its cause") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {R"([{}, {"colective": "bcast"}])", R"(case 2: unknown key "colective"; did you mean "coll)"},
      {R"([{"size": "4MiB:1MiB"}])", "FROM <= TO"},
      {R"([{"groups": "4"}])", "as in 3+5"},
      {R"([{"groups": "0+4"}])", "at least 1"},
      {R"([{"scale": 0}])", "more than 0"},
      {R"([{"size": []}])", "size has no value"},
      {R"({"size": 8})", "a list of cases"},
      {"[\n{", "line 2"},
  }));
  const ScratchFolder folder;
  const std::string file = folder.write("file", text);
  CHECK_THROWS_WITH(load_cases({.cases_file = file}), mentions(cause));
}

TEST_CASE("the size is that of the largest buffer") {
  for (const Case& c : expand({{"size", {"3072"}}, {"counts", {"equal", "proportional"}}})) {
    std::size_t largest = 0;
    for (int rank = 0; rank < 3; ++rank) {
      const Layout layout = lay_out(c, rank, 3);
      CHECK(layout.bytes == 3072);
      largest = std::max({largest, layout.input, layout.output});
      std::size_t arriving = 0;
      for (const Arrival& arrival : layout.arrivals) arriving += std::size_t(arrival.count);
      CHECK(arriving == (is_reduction(c.collective) ? 0 : layout.output));
    }
    CHECK(largest == 768);
  }
}

TEST_CASE("a rule sees an edge as the library does") {
  const auto seen = [](const Case& c, int rank) {
    const Layout layout = lay_out(c, rank, 3);
    return size_for_rules(c, layout, layout.count, 3);
  };
  CHECK(seen({.collective = Collective::alltoallv, .size = 2400}, 0) == 2400);
  CHECK(seen({.collective = Collective::neighbor_alltoall, .size = 2400}, 0) == 1200);
  CHECK(seen({.collective = Collective::gatherv, .size = 2400, .proportional = true}, 2) == 3600);
  CHECK(seen({.collective = Collective::allgatherv, .size = 2400, .proportional = true}, 2) ==
        2400);
}

TEST_CASE("blocks with a type of their own are strips of several rows") {
  const Layout layout = lay_out({.collective = Collective::alltoallw, .size = 2 * 4 * 1009}, 1, 2);
  CHECK(layout.rows == 16);
  CHECK(layout.counts == std::vector{1008, 1008});
  CHECK(lay_out({.collective = Collective::alltoallw}, 1, 2).rows == 1);
}

TEST_CASE("each of two groups contributes the size, from data of its own") {
  const Case c = only_case({{"collective", {"allgatherv"}},
                            {"size", {"240"}},
                            {"groups", {"2+3"}},
                            {"counts", {"proportional"}}});
  CHECK(lay_out(c, 0, 5).counts == std::vector{10, 20, 30});
  CHECK(lay_out(c, 4, 5).counts == std::vector{20, 40});
  CHECK(lay_out(c, 4, 5).input == 30);
  CHECK(lay_out(c, 4, 5).position == 90);
  CHECK(lay_out(c, 0, 5).arrivals.front().sender == 2);
  CHECK(lay_out(c, 4, 5).arrivals.back().sender == 1);
  CHECK_THROWS_WITH(lay_out(c, 0, 4), mentions("add up"));
}

TEST_CASE("exactly the stated number of ranks contribute") {
  for (int k = 0; k <= 7; ++k) {
    const Case c{.collective = Collective::reduce, .size = 64, .contributors = k};
    int busy = 0;
    for (int rank = 0; rank < 7; ++rank) busy += int(!lay_out(c, rank, 7).idle);
    CHECK(busy == k);
  }
}

TEST_CASE("a short file is tiled from any position") {
  const std::array<float, 3> values{1, 2, 3};
  const ScratchFolder folder;
  const std::string file =
      folder.write("file", {reinterpret_cast<const char*>(values.data()), sizeof values});
  CHECK(floats({.data = file}, 0, 5, 8) == std::vector<float>{3, 1, 2, 3, 1, 2, 3, 1});
  const std::string ragged = folder.write("ragged", "12345");
  CHECK_THROWS_WITH(floats({.data = ragged}, 0, 0, 1), mentions("5 bytes"));
}

TEST_CASE("random operands are normal numbers of all magnitudes, and follow the seed") {
  const Case c{.collective = Collective::reduce, .data = "random"};
  const auto values = floats(c, 1, 0, 5000);
  CHECK(std::all_of(values.begin(), values.end(), [](float x) { return std::isnormal(x * 1024); }));
  CHECK(*std::min_element(values.begin(), values.end()) < -1e25F);
  CHECK(std::any_of(values.begin(), values.end(), [](float x) { return std::abs(x) < 1e-25F; }));
  CHECK(floats(c, 1, 77, 1).front() == values[77]);
  CHECK(floats(c, 2, 77, 1).front() != values[77]);
}

TEST_CASE("rough values fill their scale and their mantissas") {
  std::vector<double> values(4000);
  fill_data({.type = Type::f64, .data = "rough", .scale = 0x1p-70}, 1, 0,
            std::as_writable_bytes(std::span(values)));
  std::array<int, 4> quarters{};
  int odd = 0;
  for (const double value : values) {
    ++quarters.at(std::size_t(std::floor(value * 0x1p71 + 2)));
    odd += int(std::bit_cast<std::uint64_t>(value) & 1U);
  }
  CHECK(*std::min_element(quarters.begin(), quarters.end()) > 900);
  CHECK(odd > 1850);
  CHECK_THROWS_WITH(lay_out({.scale = 1e39}, 0, 1), mentions("too large for float"));
}

#if VENTURI_HAS_CHOLMOD
// The first column of X is 2, 1.5, ...
TEST_CASE("each kind of Matrix Market file gives its product") {
  const std::string head = "%%MatrixMarket matrix ";
  using Y = std::vector<double>;
  CHECK(product(head + "coordinate real general\r\n% note\r\n3 2 2\r\n1 2 4\r\n3 1 .5\r\n", 3) ==
        Y{6, 0, 1});
  CHECK(product(head + "coordinate integer symmetric\n2 2 2\n1 1 1\n2 1 2\n", 2) == Y{5, 4});
  CHECK(product(head + "coordinate real skew-symmetric\n2 2 1\n2 1 2\n", 2) == Y{-3, 4});
  CHECK(product(head + "coordinate pattern symmetric\n2 2 1\n2 1\n", 2) == Y{1.5, 2});
  CHECK(product(head + "coordinate real general\n2 2 0\n", 2) == Y{0, 0});
  CHECK(product(head + "array real general\n2 1\n3\n4\n", 2) == Y{6, 8});
}

TEST_CASE("a bad matrix is refused") {
  const std::string head = "%%MatrixMarket matrix coordinate real general\n";
  for (const std::string& text : {std::string(), std::string("words\n"), head + "2 2 3\n1 1 1\n",
                                  head + "2 2 1\n3 1 1\n", head + "2 2 2\n1 1 1\n2 x 1\n"}) {
    CHECK_THROWS_WITH(product(text, 2), mentions("not a valid Matrix Market file: "));
  }
  CHECK_THROWS_WITH(
      product("%%MatrixMarket matrix coordinate complex general\n1 1 1\n1 1 1 1\n", 1),
      mentions("complex"));
  CHECK_THROWS_WITH(SparseProduct("/no/such.mtx", 0), mentions("/no/such.mtx: No such file"));
}

TEST_CASE("ranks get equal shares of the entries, and may get no rows") {
  const ScratchFolder folder;
  const std::string file = folder.write(
      "file", "%%MatrixMarket matrix coordinate real general\n4 3 3\n1 1 1\n1 2 1\n1 3 1\n");
  CHECK(SparseProduct(file, 64).counts(3) == std::vector{2, 0, 6});
}
#endif

}  // namespace
}  // namespace venturi::bench
