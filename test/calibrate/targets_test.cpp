#include "tools/calibrate/targets.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "config/keys.h"
#include "config/policy_file.h"
#include "config/text.h"
#include "test/catch.h"
#include "tools/command/advice.h"

namespace venturi::calibrate {
namespace {

using Names = std::vector<std::string>;

/// An observed run whose time goes to sends.
class Sender {
 public:
  /// `callers` are innermost first, each as "[module:]function[+offset]". Only a function that
  /// starts with a letter has a symbol. The site bears bounds up to ten to the power `bears`.
  Sender& sends(const char* callers, double megabytes, int bears = -2,
                const std::string& looks_like = "", double size = 1e5) {
    SiteReport& site = report.sites.emplace_back();
    for (std::string_view caller : split(callers, " ")) {
      const std::size_t colon = caller.find(':');
      const std::string module(colon == caller.npos ? "app" : caller.substr(0, colon));
      caller.remove_prefix(colon + 1);
      const std::string function(caller.substr(0, caller.find('+')));
      const auto known = std::ranges::find(report.modules, module, &ModuleReport::name);
      const auto index = std::size_t(known - report.modules.begin());
      if (known == report.modules.end()) report.modules.push_back({module, "", "ab12"});
      const auto offset = offsets_.emplace(caller, 16 * (offsets_.size() + 1)).first->second;
      site.stack.push_back({index, offset, function[0] == '?' ? "" : function + "(double*)"});
    }
    site.data = looks_like.empty() ? "doubles" : "bytes";
    site.bytes_look_like = looks_like;
    site.calls = {.collective = "send",
                  .rule = "default-send",
                  .reason = "observing",
                  .ranks = 2,
                  .nodes = 2,
                  .rank_calls = std::uint64_t(megabytes * 1e6 / size),
                  .mean_bytes = size,
                  .samples = {.count = 1, .floating_share = looks_like == "mixture" ? 0.0 : 1.0}};
    for (int power = tightest_power; power <= loosest_power && looks_like != "mixture"; ++power) {
      site.calls.samples.range_error.push_back({0.99 * std::pow(10, power), -20.0 / power});
    }
    report.rows.push_back(site.calls);
    bears_.push_back(bears);
    return *this;
  }

  /// The `range_error` that the rules give each site, as the library would find it.
  [[nodiscard]] std::vector<double> bounds(const std::vector<Rule>& rules) const {
    std::vector<double> found(report.sites.size());
    if (rules.empty()) return found;
    const Rule rule = parse_rules(to_toml(rules.front()), "").at(0);
    for (std::size_t i = 0; i < found.size(); ++i) {
      const auto site = std::ranges::find_if(rule.sites, [&](const Site& s) {
        return std::ranges::any_of(report.sites[i].stack, [&](const FrameReport& frame) {
          return s.matches({report.modules[frame.module].name, "ab12", frame.offset, frame.symbol});
        });
      });
      found[i] = (site == rule.sites.end() ? rule.range_error : site->range_error).value_or(0);
    }
    return found;
  }

  /// What ten runs after the native ones conclude. A program that crashes gives no deviation.
  [[nodiscard]] std::vector<Rule> calibrated(bool crashes = false) const {
    const Targets targets(report, false);
    Search search({targets.prospects(), 10, -6, {}, targets.wholes()});
    while (const std::optional<Trial> trial = search.next()) {
      const std::vector<double> tried = bounds(targets.rules_with(trial->powers));
      double tolerances = 0;
      for (std::size_t i = 0; i < tried.size(); ++i) {
        tolerances = std::max(tolerances, std::min(1e6, 0.3 * tried[i] / std::pow(10, bears_[i])));
      }
      search.record({tolerances <= 1, crashes ? std::nullopt : std::optional(tolerances)});
    }
    return targets.rules_with(search.conclusion().powers);
  }

  [[nodiscard]] Names places(bool crashes = false) const {
    Names names;
    for (const Rule& rule : calibrated(crashes)) {
      for (const Site& site : rule.sites) names.push_back(to_text(site.called_from.at(0)));
    }
    return names;
  }

  Report report{.program = "app", .ranks = 2};

 private:
  std::map<std::string, std::uint64_t, std::less<>> offsets_;
  std::vector<int> bears_;
};

constexpr int nothing = -40;

TEST_CASE("only the routines that give nearly all the gain get a bound") {
  Sender program;
  program.sends("remap fft run main", 780).sends("remap fft setup main", 15);
  program.sends("remap to_fft run main", 65, -2, "", 5e4).sends("grid+1 run main", 80);
  program.sends("grid+2 run main", 36).sends("halo run main", 20).sends("borders run main", 2);
  CHECK(program.places() == Names{"app:remap", "app:grid"});
  const Targets targets(program.report, false);
  Powers powers(targets.prospects().size());
  powers[0] = -7;
  CHECK(targets.bounds_text(powers) == "1e-7 on send from remap and grid");
  CHECK(targets.notes(powers) ==
        Names{"Left lossless: 2.2% of the bytes of send, in calls from halo and borders."});
}

TEST_CASE("a place is never shared with calls that stay lossless") {
  CHECK(Sender().sends("wrap bulk main", 990).sends("wrap edge main", 10, -2, "", 2e4).places() ==
        Names{"app:bulk"});
  CHECK(Sender().sends("main+1", 990).sends("main+2", 10).places() == Names{"app@ab12+0x10"});
  CHECK(Sender().sends("?1 ?2", 990).sends("?3 ?2", 10).places() == Names{"app@ab12+0x10"});
  CHECK(Sender().sends("?1 entry", 990).sends("?1 other", 10, -2, "", 2e4).places() ==
        Names{"app:entry"});
  CHECK(Sender().sends("?1 entry+1", 990).sends("?2 entry+2", 10).places() ==
        Names{"app@ab12+0x10"});
  CHECK(Sender().sends("?1 ?2 entry", 990).places() == Names{"app:entry"});
  CHECK(Sender().sends("outer+1 main", 990).sends("inner outer+2 main", 10).places() ==
        Names{"app@ab12+0x10"});
}

TEST_CASE("the verdict on bytes names the reals of any site, though another sends more") {
  const auto verdict = [](const std::string& second_site) {
    Sender run;
    run.sends("pack main", 600, -2, "mixture").sends("halo main", 300, -2, second_site);
    for (RowReport& row : run.report.rows) {
      row.seconds = 10;
      row.samples.floating_share = 0;
      row.samples.bytes_share = 1;
    }
    return to_text(verdict_section(run.report), "");
  };
  CHECK(verdict("doubles").find("It looks like doubles") != std::string::npos);
  CHECK(verdict("mixture").find("does not look like reals") != std::string::npos);
}

TEST_CASE("bytes get a bound where they look like reals, named beyond the layer that sends them") {
  Sender program;
  program.sends("io.so:write solve main", 500, -2, "doubles");
  program.sends("io.so:write smooth main", 300, -2, "floats");
  program.sends("io.so:write pack main", 200, nothing, "mixture");
  const std::vector<Site> sites = program.calibrated().at(0).sites;
  REQUIRE(sites.size() == 2);
  for (const Site& site : sites) {
    CHECK(site.called_from.at(0).symbol == (site.bytes_as == Element::f64 ? "solve" : "smooth"));
    CHECK(is_floating(site.bytes_as));
  }
  CHECK(Sender().sends("pack main", 200, -2, "mixture").places().empty());
}

TEST_CASE("a script's calls, and those with unknown callers, get a rule by their kind") {
  for (const char* callers : {"MPI.cpython-311.so:?1 python3.11:call", ""}) {
    const std::vector<Rule> rules = Sender().sends(callers, 900, -6).calibrated();
    CHECK(rules.at(0).sites.empty());
    CHECK(rules.at(0).range_error == 1e-7);
  }
}

TEST_CASE("the site that is to blame stays lossless, and the others keep their bounds") {
  for (const bool crashes : {false, true}) {
    for (std::size_t blamed = 0; blamed < 3; ++blamed) {
      const auto bears = [&](std::size_t site) { return site == blamed ? nothing : -6; };
      Sender program;
      program.sends("a main", 600, bears(0)).sends("b main", 250, bears(1));
      program.sends("c main", 150, bears(2));
      const std::vector<double> bounds = program.bounds(program.calibrated(crashes));
      for (std::size_t i = 0; i < 3; ++i) CHECK(bounds[i] == (i == blamed ? 0 : 1e-7));
    }
    CHECK(Sender().sends("wrap a main", 900).sends("wrap b main", 100, nothing).places(crashes) ==
          Names{"app:a"});
    CHECK(Sender().sends("wrap main+1", 900).sends("wrap main+2", 100, nothing).places(crashes) ==
          Names{"app@ab12+0x20"});
  }
}

TEST_CASE("a site that bears little does not hold the others to its bound") {
  Sender program;
  program.sends("a main", 800, -5).sends("b main", 200, -11);
  const std::vector<double> bounds = program.bounds(program.calibrated());
  CHECK(bounds == std::vector{1e-7, 1e-12});
}

TEST_CASE("whatever the stacks, no site gets a bound that it does not bear") {
  std::mt19937 random(1);
  int bounded = 0;
  for (int round = 0; round < 60; ++round) {
    Sender program;
    std::vector<int> bears;
    for (auto sites = 1 + random() % 6; sites > 0; --sites) {
      std::string callers;
      for (auto depth = 1 + random() % 4; depth > 0; --depth) {
        callers += {"abc?"[random() % 4], '+', "12"[random() % 2], ' '};
      }
      bears.push_back(random() % 4 == 0 ? nothing : -2 - int(random() % 9));
      program.sends(callers.c_str(), double(1 + random() % 500), bears.back(),
                    random() % 4 == 0 ? "doubles" : "", random() % 2 == 0 ? 1e5 : 1e6);
    }
    const std::vector<double> bounds = program.bounds(program.calibrated(round % 2 == 0));
    for (std::size_t i = 0; i < bounds.size(); ++i) REQUIRE(bounds[i] < std::pow(10, bears[i]));
    bounded += std::ranges::max(bounds) > 0 ? 1 : 0;
  }
  CHECK(bounded > 30);
}

TEST_CASE("a site that rounded nothing in a run loses its bound") {
  Rule rule = Sender().sends("a", 300).sends("b", 200).sends("c", 100).calibrated().at(0);
  Report run{.rules = {{"send", "", {{"", 5, 0}, {"", 0, 0}, {"", 5, 5}}}}};
  CHECK(had_bound(rule, run));
  CHECK(drop_untried_sites(rule, run).size() == 2);
  REQUIRE(rule.sites.size() == 2);
  CHECK(rule.sites[0].states_zero_bound());
  CHECK(rule.sites[1].called_from.at(0).symbol == "c");
}

TEST_CASE("a search keeps only the bounds that its last run tried") {
  const Targets targets(Sender().sends("a", 300).sends("b", 200).report, false);
  Powers powers(targets.prospects().size());
  powers[0] = -7;
  const Report run{.rules = {{"send", "", {{"", 5, 5}, {"", 0, 0}}}}};
  const Targets::Tried tried = targets.tried_in(run, powers);
  REQUIRE(tried.rules.at(0).sites.size() == 1);
  CHECK(tried.rules[0].sites[0].called_from.at(0).symbol == "a");
  CHECK(tried.places_left_out == std::vector{Place{"app", "b"}});
}

TEST_CASE("a routine's short name has its class, and no template arguments") {
  CHECK(short_name({"m", "Foam::Patch<Foam::Vector<double> >::send"}) == "Patch::send");
  CHECK(short_name({"m", "ns::operator<<"}) == "ns::operator<<");
  CHECK(short_name({"pw.x", "", "ab", 0x1f}) == "pw.x+0x1f");
}

}  // namespace
}  // namespace venturi::calibrate
