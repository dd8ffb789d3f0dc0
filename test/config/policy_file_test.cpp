#include "config/policy_file.h"

#include <sys/stat.h>

#include <cfenv>
#include <locale>

#include "config/keys.h"
#include "config/text.h"
#include "test/config/support.h"

namespace venturi::test {
namespace {

std::string meaning_of(const std::string& keys) {
  return describe(parse_rules("[[rule]]\n" + keys, "p.toml").at(0));
}

std::string error_in(const std::string& toml) {
  return error_of([&] { parse_rules(toml, "p.toml"); });
}

TEST_CASE("a policy of version 1 is read") {
  const Policy policy = settings_of_file(SOURCE_ROOT "/test/config/data/version-1.toml").policy;
  const Rule& fields = policy.rules.at(0);
  CHECK(fields.name == "fields");
  CHECK(fields.line == 4);
  CHECK(fields.match.collectives.has(Collective::allgatherv));
  CHECK_FALSE(fields.match.collectives.has(Collective::reduce));
  CHECK(fields.match.bytes.min == 262144);
  CHECK(fields.match.bytes.max == 1073741824);
  CHECK(fields.action.bound == Bound{1e-4, 0.01});
  CHECK_FALSE(fields.action.lossy_types.doubles);
  CHECK(fields.action.round_root);
  CHECK(
      describe(policy.rules.at(1)) ==
      R"(communicator = "inter", min_ranks = 2, max_ranks = 4096, min_nodes = 2, max_nodes = 64, )"
      R"(algorithm = "bipartite", codec = "lz4", chunk_bytes = "128KiB", threads = 2)");
  CHECK(policy.rules.at(2).is_native());
  CHECK(policy.rules.at(3).built_in);

  for (const Rule& rule : policy.rules) {
    CHECK(describe(parse_rules(to_toml(rule), "").at(0)) == describe(rule));
  }
}

TEST_CASE("spellings mean the same as the clean one") {
  const auto same = [](const std::string& key, const std::string& clean,
                       const std::vector<std::string>& spellings) {
    const std::string assignment = key + " = ";
    for (const std::string& spelling : spellings) {
      CAPTURE(spelling);
      CHECK(meaning_of(assignment + spelling) == assignment + clean);
    }
  };
  same("min_bytes", "\"1MiB\"",
       {"1048576", "1_048_576", "'1 MB'", "'1m'", "' 1024 kB '", "'1Mi'", "'1048576 bytes'",
        "1048576.0"});
  same("max_bytes", "\"1536KiB\"", {"'1.5M'"});
  same("abs_error", "0.0001", {"1e-4", "'1e-4'", "'1.0D-04'", "'+.0001'", "1E-4"});
  same("abs_error", "2", {"2", "2.0"});
  same("collective", "\"bcast\"", {"'Bcast'", "'MPI_Bcast'", "['MPI_BCAST']", "'MPI_Bcast_c'"});
  same("collective", R"(["bcast", "reduce_scatter"])",
       {"'reduce-scatter, bcast'", "['Reduce_scatter', 'bcast', 'bcast']"});
  same("collective", R"(["alltoallw", "neighbor"])",
       {"'Neighbor, MPI_Alltoallw'",
        "'alltoallw neighbor_allgather neighbor_allgatherv neighbor_alltoall neighbor_alltoallv "
        "neighbor_alltoallw'"});
  same("collective", "\"neighbor_alltoallv\"", {"'MPI_Neighbor_alltoallv'"});
  same("op", "\"sum\"", {"'MPI_SUM'"});
  same("lossy_types", "\"float\"", {"'f32'", "'MPI_REAL'", "['single']"});
  same("lossy_types", "\"double\"", {"'float64'", "'MPI_DOUBLE_PRECISION'", "'real8'"});
  same("round_root", "true", {"'Yes'", "1"});
  CHECK(meaning_of("Min-Nodes = '3'") == "min_nodes = 3");
  CHECK(describe(parse_rules("\xEF\xBB\xBF[[rule]]\r\ncodec = 'LZ4'\r\n", "").at(0)) ==
        "codec = \"lz4\"");
  CHECK(parse_rules("", "").empty());
}

TEST_CASE("an error gives the place, the cause and the nearest name") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"abs_eror = 1", R"(p.toml:2:1: unknown key "abs_eror"; did you mean "abs_error"?)"},
      {"codec = 'lz5'", R"(p.toml:2:9: codec: "lz5" is unknown; did you mean "lz4"?)"},
      {"collective = ['bcast', 'broadcast']", R"(did you mean "bcast"?)"},
      {"collective = []", "the list is empty"},
      {"abs_error = 0,001", "decimal comma"},
      {"abs_error = '0,001'", "decimal comma"},
      {"abs_error = -1e-3", "is negative"},
      {"abs_error = nan", "is not a number"},
      {"abs_error = inf", "is not finite"},
      {"abs_error = true", "is not a number"},
      {"abs_error = [0, 1]", "not a list"},
      {"rel_error = '1%'", "0.01 for 1%"},
      {"rel_error = 5", "not a fraction below 1"},
      {"range_error = 1", "not a fraction below 1"},
      {"min_bytes = 1MiB", R"(needs quotes: write min_bytes = "1MiB")"},
      {"min_bytes = '1 MX'", "unknown unit"},
      {"min_bytes = '65.536'", "not a whole number"},
      {"min_bytes = '99999999999TiB'", "out of range"},
      {"codec = “lz4”", "typographic quotes"},
      {"threads =\u00a01", "no-break space"},
      {"max_bytes = 1\nmin_bytes = 2", "p.toml:3:1: min_bytes (2) is above max_bytes (1)"},
      {"min_nodes = 1.5", "not a whole number"},
      {"threads = 65", "more than 64"},
      {"chunk_bytes = 8", "is less than"},
      {"codec = 'raw'\nCodec = 'lz4'", "given twice"},
      {"threads = 1\nthreads = 2", "redefine"},
      {"version = 1", "top of the file"},
  };
  for (const auto& [keys, message] : cases) check_has(error_in("[[rule]]\n" + keys), message);
  check_has(error_in("[[rules]]"), "start each rule with [[rule]]");
  check_has(error_in("[rule]"), "double brackets");
  check_has(error_in("abs_error = 1"), "belongs to a rule");
  check_has(error_in("novelty = 1\nversion = 2"), "needs a newer Venturi");
  check_has(error_in("[[\x01"), "p.toml:1:");
}

TEST_CASE("what cannot be a policy is refused") {
  const ScratchFolder folder;
  const auto error_for = [](const std::string& path) {
    return error_of([&] { settings_of_file(path); });
  };
  check_has(error_for(folder / "absent"), "absent: cannot read the policy: No such file");
  check_has(error_for(folder / "."), "is a directory");
  check_has(error_for("/dev/zero"), "not a regular file");
  REQUIRE(mkfifo((folder / "pipe").c_str(), 0600) == 0);
  check_has(error_for(folder / "pipe"), "not a regular file");
  check_has(error_for(folder.write("wide", std::string("\xFF\xFE#\0", 4))), "UTF-16");
  check_has(error_for(folder.write("big", std::string(max_policy_bytes + 1, '#'))), "1MiB");

  std::string rules;
  std::string deep_key;
  for (std::size_t i = 0; i < max_rules; ++i) {
    rules += "[[rule]]\n";
    deep_key += "a.";
  }
  CHECK(parse_rules(rules, "").back().name == "rule-1000");
  check_has(error_in(rules + "[[rule]]"), "limit of 1000");
  check_has(error_in(deep_key + "a = 1"), "dots");
}

TEST_CASE("the program's locale and rounding mode change nothing") {
  struct German : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  const auto load = [] {
    return settings_of("[[rule]]\nabs_error = 0.300\nmin_ranks = 1000", {"VENTURI_REL_ERROR=0.3"});
  };
  const std::string expected = describe_agreement(load());
  const std::locale usual = std::locale::global(std::locale(std::locale::classic(), new German));
  std::fesetround(FE_UPWARD);
  std::feclearexcept(FE_ALL_EXCEPT);
  const Settings settings = load();
  const std::string facts = describe_agreement(settings);
  const int raised = std::fetestexcept(FE_ALL_EXCEPT);
  const int rounding = std::fegetround();
  std::fesetround(FE_TONEAREST);
  std::locale::global(usual);
  CHECK(settings.policy.rules[0].action.bound == Bound{0.3, 0.3});
  CHECK(facts == expected);
  CHECK(raised == 0);
  CHECK(rounding == FE_UPWARD);
}

TEST_CASE("names stay text") {
  CHECK(printable("naïve 雪") == "naïve 雪");
  CHECK(printable("a\n\x1b[2J\xff\xc2\x9b\xc0\xaf\xe2") ==
        R"(a\x0a\x1b[2J\xff\xc2\x9b\xc0\xaf\xe2)");
  Rule rule = open_rule();
  rule.name = "\"\nabs_error = 1 #\\";
  const Rule reread = parse_rules(to_toml(rule), "").at(0);
  CHECK(reread.name == printable(rule.name));
  CHECK_FALSE(reread.abs_error);
}

}  // namespace
}  // namespace venturi::test
