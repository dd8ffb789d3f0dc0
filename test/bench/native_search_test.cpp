// The search among native MPI's settings, on made-up times, and what the table says of it.
#include "tools/bench/native_search.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "test/catch.h"
#include "tools/bench/result.h"

namespace venturi::bench {
namespace {

/// Each entrant's samples in turn, of which the last repeats. An empty one is a failure.
struct ScriptedSearch {
  std::vector<std::vector<std::optional<double>>> script;
  std::vector<std::size_t> samples = std::vector<std::size_t>(script.size());
  std::size_t winner = fastest_entrant(script.size(), [this](std::size_t entrant) {
    return script[entrant][std::min(samples[entrant]++, script[entrant].size() - 1)];
  });
};

TEST_CASE("the search drops clear losers after one long call") {
  const ScriptedSearch search{{{2}, {3}, {1.1}, {1}, {1.5}}};
  CHECK(search.winner == 3);
  CHECK(search.samples == std::vector<std::size_t>{4, 1, 4, 4, 1});
}

TEST_CASE("settings win only by a margin, and not by one lucky call") {
  CHECK(ScriptedSearch{{{1}, {0.97}}}.winner == 0);
  CHECK(ScriptedSearch{{{1}, {0.5, 1.1}}}.winner == 0);
  CHECK(ScriptedSearch{{{1}}}.samples.front() == 0);
}

TEST_CASE("a short first call, which may open connections, is not held against settings") {
  CHECK(ScriptedSearch{{{0.004}, {0.05, 0.002}}}.winner == 1);
}

TEST_CASE("settings that fail once never win, and are not run again") {
  const ScriptedSearch search{{{2}, {std::nullopt, 0.5}, {1, 1, std::nullopt, 1}, {1.2}}};
  CHECK(search.winner == 3);
  CHECK(search.samples == std::vector<std::size_t>{4, 1, 3, 4});
}

TEST_CASE("a row gives the speed-up over the better native, and the settings") {
  const auto row = [](const TunedNative& tuned) {
    const Result result{.native = {{6}}, .venturi = {{2}}, .tuned_native = tuned};
    return format_row({.request = {.tuned_native = true}}, {&result, 1});
  };
  const auto has = [](const std::string& text, const char* part) {
    return text.find(part) != std::string::npos;
  };
  const std::string won = row({.tried = 5, .environment = {"A=1", "B=2"}, .winner = {{{3}}}});
  CHECK(has(won, " 1.50\n"));
  CHECK(won.ends_with("tuned native: A=1 B=2\n"));
  CHECK(has(row({.tried = 5, .environment = {"A=1"}, .winner = {{{7}}}}), " 3.00\n"));
  CHECK(has(row({.tried = 5, .rejected = 1}), "no settings beat the default, of 5 tried (1 gave"));
  CHECK(has(row({}), "this MPI offers no settings"));
}

}  // namespace
}  // namespace venturi::bench
