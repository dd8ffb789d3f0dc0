// Places, and a rule's sites.
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "config/allowance.h"
#include "config/keys.h"
#include "config/lint.h"
#include "config/policy_file.h"
#include "config/routing/router.h"
#include "test/config/support.h"

namespace venturi::test {
namespace {

const std::string two_sites = R"([[rule]]
job_ranks = [2]
[[rule.site]]
called_from = ["a.so:f<int, 2>", "b@0A1b+0x1F"]
range_error = 1e-7
lossy_types = "double"
bytes_as = "f64"
[[rule.site]]
called_from = "b"
abs_error = 0.5
)";

Rule rule_in_job(int size, Variables variables = {}) {
  return for_job_size(settings_of(two_sites, std::move(variables)).policy, size).rules.front();
}

TEST_CASE("a place names a module, a function or an address") {
  const Caller caller{"libx.so.1", "ab12", 0x40, "void ns::Grid<a, b>::send<int>(Other*) const"};
  for (const char* place : {"libx.so.1", "libx*", "*:ns::Grid<a, b>::send<int>", "libx.so.1:*Grid*",
                            "libx.so.1:*send*(Other*) const", "libx.so.1@AB12+0x40"}) {
    CAPTURE(place);
    CHECK(parse_place(place).matches(caller));
    CHECK(parse_place(to_text(parse_place(place))) == parse_place(place));
  }
  for (const char* place : {"libx.so", "libx.so.1:send", "libx.so.1:*Other*", "libx.so.1@ab13+0x40",
                            "libx.so.1@ab12+0x41", "liby*:*", "libx.so.1*1"}) {
    CAPTURE(place);
    CHECK_FALSE(parse_place(place).matches(caller));
  }
  CHECK_FALSE(parse_place("libx.so.1:*").matches({"libx.so.1"}));
  const Place odd{.module = " a:b@c", .symbol = "f"};
  CHECK(parse_place(to_text(odd)) == odd);
}

TEST_CASE("a function is named without its parameters and its compiler's suffix") {
  for (const auto& [symbol, name] :
       {std::pair("f", "f"), std::pair("remap.part.0", "remap"),
        std::pair("__grid_MOD_halo", "__grid_MOD_halo"), std::pair("_Z1fPFviE.cold", "f"),
        std::pair("_ZN12_GLOBAL__N_11gEv", "(anonymous namespace)::g"),
        std::pair("_ZNK1AclEi", "A::operator()"), std::pair("_ZN1AltERKS_", "A::operator<"),
        std::pair("_Z1hIjET_v", "h<unsigned int>")}) {
    const std::string text = demangled(symbol);
    CHECK(std::string(function_name(text)) == name);
  }
}

TEST_CASE("a rule with sites reads back as it is written") {
  const PolicyDocument document = parse_policy(two_sites + "\n# Later.\n[[rule]]\n", "p");
  const Rule& rule = document.rules.front();
  REQUIRE(rule.sites.size() == 2);
  CHECK(describe(rule.sites[0]) ==
        R"(called_from = ["a.so:f<int, 2>", "b@0a1b+0x1f"], range_error = 1e-07, )"
        R"(lossy_types = "double", bytes_as = "double")");
  CHECK(to_toml(parse_rules(to_toml(rule), "p").front()) == to_toml(rule));
  CHECK(document.sources[0].table.size == two_sites.size() - 1);
  CHECK(describe_agreement(settings_of(two_sites)) !=
        describe_agreement(settings_of(two_sites + "bytes_as = 'float'")));
}

TEST_CASE("a faulty site is refused with its cause") {
  const std::string site = "[[rule]]\n[[rule.site]]\n";
  std::string many = site + "called_from = [";
  for (std::size_t i = 0; i <= max_places; ++i) many += "'a',\n";
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {site + "abs_error = 1", "2:1: this site names no place"},
           {site + "called_from = 'Grid::send'", "names no module"},
           {site + "called_from = '/lib/a.so:f'", "is a path"},
           {site + "called_from = 'a:'", "names no function"},
           {site + "called_from = 'a@12+40'", "is no address"},
           {site + "called_from = 'a@12+0x11112222333344445'", "is no address"},
           {site + "called_form = 'a'", "did you mean \"called_from\""},
           {site + "called_from = 'a'\nbytes_as = 'int'", "4:12: bytes_as"},
           {site + "called_from = 'a'\nmin_bytes = 1", "belongs to the rule"},
           {"[[rule]]\nbytes_as = 'double'", "belongs to a site"},
           {"[[rule]]\n[[site]]\ncalled_from = 'a'", "[[rule.site]]"},
           {"[[rule]]\n[rule.site]\ncalled_from = 'a'", "[[rule.site]], in double brackets"},
           {many + "]", "at most 1000 places"}}) {
    const std::string& toml = text;
    check_has(error_of([&] { parse_rules(toml, "p"); }), cause);
  }
}

TEST_CASE("a rule with bounded sites is routed as bounded, and is lossless elsewhere") {
  const Router router(settings_of(two_sites).policy);
  const Route route = router.route({.bytes = 1 << 20, .ranks = 2, .nodes = 2});
  CHECK(route.bounded);
  CHECK(route.timed == Timed::nothing);
  const Rule& rule = router.policy().rules.front();
  const auto allowance = [&](const Caller& caller) {
    return Allowance::of(rule, match_sites(rule, caller));
  };
  CHECK(allowance({"c"}).bound == Bound{});
  CHECK(allowance({"b", "0a1b", 0x1f}).bound == Bound{.range = 1e-7});
  CHECK(allowance({"b", "0a1b", 0x20}).bound == Bound{.absolute = 0.5});
  CHECK(allowance({"b", "ffff", 0x1f}).rebuilt);
  CHECK(allowance({"b", "ffff", 0x1f}).bound == Bound{});
}

TEST_CASE("job sizes and variables act on sites as on their rule") {
  CHECK_FALSE(rule_in_job(3).action.bound.allows_loss());
  CHECK(rule_in_job(3).sites.empty());
  CHECK_FALSE(rule_in_job(2, {"VENTURI_CODEC=lz4"}).action.bound.allows_loss());
  CHECK_FALSE(rule_in_job(2, {"VENTURI_ABS_ERROR=0"}).action.bound.allows_loss());
  const Rule tightened = rule_in_job(3, {"VENTURI_ABS_ERROR=0.25"});
  CHECK(tightened.sites.at(0).bound == Bound{0.25, 0, 1e-7});
  CHECK(tightened.sites.at(0).bytes_as == Element::bytes);
  CHECK(tightened.sites.at(1).bound == Bound{0.25});
  CHECK(rule_in_job(2, {"VENTURI_ABS_ERROR=2"}).sites.at(1).bound == Bound{0.5});
  Settings settings = settings_of(two_sites);
  settings.resolve({}, 3);
  check_has(settings.warnings.at(0), "were not tried on 3 ranks");
}

TEST_CASE("sites that have no effect are found") {
  CHECK(lint_last(parse_rules(two_sites, "p")).empty());
  for (const auto& [keys, cause] :
       {std::pair("called_from = 'b:f'\nabs_error = 1", "earlier sites take all its places"),
        std::pair("called_from = 'c'", "neither it nor the rule has a bound"),
        std::pair("called_from = 'c'\nabs_error = 1\nbytes_as = 'f32'\nlossy_types = 'f64'",
                  "leaves out the type")}) {
    check_has(lint_last(parse_rules(two_sites + "[[rule.site]]\n" + keys, "p")).at(0), cause);
  }
}

}  // namespace
}  // namespace venturi::test
