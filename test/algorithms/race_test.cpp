#include "algorithms/race.h"

#include "test/catch.h"

namespace venturi {
namespace {

using namespace std::chrono_literals;

struct Times {
  Race::Duration compressed;
  Race::Duration raw;
  Race::Duration native;
};

Race::Duration time_of(Times times, Path path) {
  return std::array{times.compressed, times.raw, times.native}.at(static_cast<std::size_t>(path));
}

/// Returns the number of trials. Each path's first call takes `cold` longer.
int settle(Race& race, Times times, Race::Duration cold = {}) {
  int trials = 0;
  for (; !race.settled(); ++trials) {
    const bool first = race.typical(race.next()) == Race::Duration{};
    race.record(time_of(times, race.next()) * race.calls_per_trial() +
                (first ? cold : Race::Duration{}));
  }
  return trials;
}

TEST_CASE("a clear win costs one native call") {
  Race race(true, true);
  CHECK(race.next() == Path::compressed);
  CHECK(settle(race, {50ms, 135ms, 270ms}) == 2);
  CHECK(race.next() == Path::compressed);
}

TEST_CASE("compression stops where the link outruns the codec") {
  Race race(true, true);
  CHECK(settle(race, {900us, 200us, 400us}, 5ms) <= 15);
  CHECK(race.next() == Path::raw);
}

TEST_CASE("a tie goes to native") {
  Race race(false, true);
  settle(race, {0ms, 99ms, 100ms});
  CHECK(race.next() == Path::native);
}

TEST_CASE("a short call's win must hold for calls in a row") {
  const bool holds = GENERATE(true, false);
  const Times alone{900us, 300us, 500us};
  const Times in_a_row{900us, 1200us, holds ? 1500us : 1000us};
  Race race(true, true);
  int calls = 0;
  while (!race.settled()) {
    const int streak = race.calls_per_trial();
    race.record(time_of(streak == 1 ? alone : in_a_row, race.next()) * streak);
    calls += streak;
  }
  CHECK(race.next() == (holds ? Path::raw : Path::native));
  CHECK(race.typical(Path::raw) == in_a_row.raw);
  CHECK(calls <= 95);
}

TEST_CASE("a narrow win by luck is taken back") {
  Race race(false, true);
  for (int trial = 0; trial < 4; ++trial) race.record(time_of({0ms, 90ms, 100ms}, race.next()));
  CHECK(race.calls_per_trial() == 1);
  CHECK(settle(race, {0ms, 105ms, 100ms}) >= 4);
  CHECK(race.next() == Path::native);
}

TEST_CASE("native never runs where it may give other bits") {
  Race race(true, false);
  settle(race, {3ms, 2ms, 1ms});
  CHECK(race.next() == Path::raw);
  CHECK(race.typical(Path::native) == Race::Duration{});
}

TEST_CASE("a race is held again, but rarely") {
  Race race(false, true);
  settle(race, {0ms, 100ms, 300ms});
  race.rest(1500);
  CHECK(race.settled());
  race.rest(1500);
  REQUIRE(!race.settled());
  settle(race, {0ms, 300ms, 100ms});
  CHECK(race.next() == Path::native);
}

}  // namespace
}  // namespace venturi
