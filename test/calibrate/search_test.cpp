#include "tools/calibrate/search.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

#include "test/catch.h"

namespace venturi::calibrate {
namespace {

using Result = Conclusion::Kind;
using Program = std::function<Outcome(const Trial&)>;

/// Each digit costs a sixteenth of the bytes, down to `plateau` digits.
Prospect prospect(double share, int plateau = 0) {
  Prospect result;
  for (int power = tightest_power; power <= loosest_power; ++power) {
    result.at(power) = share * (1 - std::max(-power, plateau) / 16.0);
  }
  return result;
}

/// Each kind breaks the answer above its power. A program that crashes gives no deviation.
Program bearing(const std::vector<int>& limits, bool crashes = false) {
  return [=](const Trial& trial) {
    double tolerances = 0;
    double seconds = 10;
    for (std::size_t kind = 0; kind < limits.size(); ++kind) {
      if (!trial.powers[kind]) continue;
      tolerances += 0.3 * std::pow(10, *trial.powers[kind] - limits[kind]);
      seconds -= 1;
    }
    return Outcome{tolerances <= 1, crashes ? std::nullopt : std::optional(tolerances), seconds};
  };
}

struct Course {
  std::vector<Trial> trials;
  Conclusion conclusion;
};

Course search(Search::Options options, const Program& program) {
  Course course;
  Search search(std::move(options));
  while (search.next() && course.trials.size() < 100) {
    search.record(program(course.trials.emplace_back(*search.next())));
  }
  course.conclusion = search.conclusion();
  return course;
}

TEST_CASE("the search ends one power below the loosest bound that keeps the answer") {
  for (const bool crashes : {false, true}) {
    for (int limit = tightest_power + 1; limit <= loosest_power; ++limit) {
      const Course course = search({{prospect(0.5)}, 10, -7}, bearing({limit}, crashes));
      CHECK(course.conclusion.kind == Result::bounded);
      CHECK(course.conclusion.powers == Powers{limit - 1});
      CHECK(course.trials.size() <= (crashes ? 6 : 5));
    }
  }
}

TEST_CASE("a bound is no looser than its gain needs") {
  CHECK(search({{prospect(0.5, 9)}, 10, -7}, bearing({-2})).conclusion.powers == Powers{-9});
  const Course course = search({{prospect(0.5), prospect(0.01)}, 10, -7}, bearing({-6, -2}));
  CHECK(course.conclusion.powers == Powers{-7, std::nullopt});
  CHECK(search({{prospect(0.01)}, 10, -7}, bearing({-2})).trials.size() == 1);
}

TEST_CASE("a kind that breaks the answer leaves the others their bounds") {
  const Search::Options options{{prospect(0.4), prospect(0.3), prospect(0.2)}, 10, -7};
  for (std::size_t breaking = 0; breaking < 3; ++breaking) {
    std::vector<int> limits(3, -7);
    Powers expected(3, -8);
    limits[breaking] = -30;
    expected[breaking].reset();
    CHECK(search(options, bearing(limits, true)).conclusion.powers == expected);
  }
}

TEST_CASE("a bound that reached no call, or saves no time, is not kept") {
  const Program idle = [](const Trial&) { return Outcome{true, 0, 10, false}; };
  CHECK(search({{prospect(0.5)}, 10, -7}, idle).conclusion.kind == Result::lossless);
  const Program slow = [](const Trial&) { return Outcome{true, 0, 10}; };
  CHECK(search({{prospect(0.5)}, 10, -7, {10, 10}}, slow).conclusion.kind ==
        Result::bound_no_faster);
  CHECK(search({{prospect(0.5)}, 10, -7}, slow).conclusion.kind == Result::bounded);
}

/// The lossless runs, and the confirming ones, take these times in turn.
Conclusion timed(const std::vector<double>& native, const std::vector<double>& lossless,
                 const std::vector<double>& bounded) {
  std::size_t lossless_runs = 0;
  std::size_t confirming_runs = 0;
  const Program program = [&](const Trial& trial) {
    Outcome outcome{true, 0, 1};
    if (trial.purpose == Purpose::lossless) outcome.seconds = lossless.at(lossless_runs++);
    if (trial.purpose == Purpose::confirm) outcome.seconds = bounded.at(confirming_runs++);
    return outcome;
  };
  return search({{prospect(0.5)}, 10, -7, native}, program).conclusion;
}

TEST_CASE("a gain within the spread of the runs is no gain") {
  for (const Conclusion& tie : {timed({10, 12}, {9}, {8.5}), timed({10, 10}, {10, 10}, {9, 10.1}),
                                timed({10, 10}, {9, 10.1}, {10, 10})}) {
    CHECK(tie.kind == Result::bound_no_faster);
    CHECK_FALSE(tie.speedup);
  }
  const Conclusion lossless = timed({10, 10}, {8, 8.1}, {8, 7.9});
  CHECK(lossless.kind == Result::bound_no_faster);
  CHECK(lossless.speedup == 1.25);
  const Conclusion bounded = timed({10, 10.1}, {10, 10}, {8, 8.1});
  CHECK(bounded.kind == Result::bounded);
  CHECK(bounded.speedup == 1.25);
}

TEST_CASE("a run that accelerated no call shows no gain") {
  const Program native = [](const Trial&) {
    return Outcome{.kept_answer = true, .seconds = 5, .accelerated = false};
  };
  CHECK_FALSE(search({{}, 10, -7, {10, 10}}, native).conclusion.speedup);
}

TEST_CASE("whatever the runs say, a kept policy was confirmed by its last run, within the limit") {
  std::mt19937 random(1);
  int bounded = 0;
  for (int round = 0; round < 2000; ++round) {
    const int runs = Search::fewest_runs + int(random() % 10);
    std::optional<Powers> confirmed;
    const Program program = [&](const Trial& trial) {
      const Outcome outcome{random() % 4 != 0, std::pow(10, int(random() % 9) - 4),
                            1.0 + random() % 9};
      if (trial.purpose != Purpose::lossless) confirmed.reset();
      if (trial.purpose == Purpose::confirm && outcome.kept_answer) confirmed = trial.powers;
      return outcome;
    };
    const Course course = search({std::vector(random() % 5, prospect(0.2)), runs,
                                  -int(random() % 20), std::vector(random() % 3, 9.0)},
                                 program);
    REQUIRE(course.trials.size() <= std::size_t(runs));
    if (course.conclusion.kind != Result::bounded) continue;
    ++bounded;
    REQUIRE(confirmed == course.conclusion.powers);
  }
  CHECK(bounded > 200);
}

}  // namespace
}  // namespace venturi::calibrate
