// The learner and the probe of sizes, on made-up times.
#include "config/routing/learner.h"

#include <barrier>
#include <random>
#include <thread>

#include "config/routing/epoch.h"
#include "test/catch.h"

namespace venturi {
namespace {

using namespace std::chrono_literals;

/// A call's time on each path, in the order of Path.
using Times = std::array<Race::Duration, 3>;

/// Plays all ranks of a program that repeats one call.
class Program final : public Learner::Team {
 public:
  void agree_on_maximum(std::span<std::int64_t> /*values*/) override { ++agreements; }
  bool data_compressible() override { return compressible; }

  Path call(const Times& times, std::uint64_t bytes = 1 << 20) {
    const Learner::Turn turn = learner.begin(kind, {.bytes = bytes, .ranks = 2, .nodes = 2}, *this);
    const Race::Duration time = times.at(std::size_t(turn.path));
    total += time;
    if (turn.trial != nullptr) {
      ++trials;
      const Tally sent = turn.path == Path::compressed ? compressed : Tally();
      const Race::Duration measured = time * (1000 + noise()) / 1000;
      if (auto ended = Learner::finish(turn, measured, *this, sent)) result = ended;
    }
    return turn.path;
  }

  Path repeat(int calls, const Times& times, std::uint64_t bytes = 1 << 20) {
    for (int i = 1; i < calls; ++i) call(times, bytes);
    return call(times, bytes);
  }

  Learner learner;
  Learner::Kind kind;
  bool compressible = true;
  Tally compressed;
  int agreements = 0;
  int trials = 0;
  Race::Duration total{};
  std::optional<RaceResult> result;

 private:
  /// Up to 2%.
  int noise() { return int(random_() % 20); }

  std::mt19937 random_{1};
};

TEST_CASE("The fastest path wins, and learning costs 48 calls under 3%") {
  const auto [times, winner] = GENERATE(table<Times, Path>({
      {{56ms, 67ms, 67ms}, Path::compressed},
      {{60ms, 67ms, 67ms}, Path::compressed},
      {{30ms, 67ms, 67ms}, Path::compressed},
      {{9ms, 7ms, 6ms}, Path::native},
      {{7ms, 6ms, 6ms}, Path::native},
      {{80ms, 70ms, 100ms}, Path::raw},
  }));
  Program program;
  REQUIRE(program.repeat(48, times) == winner);
  REQUIRE(program.result.value().winner == winner);
  REQUIRE(program.total < 48 * times.at(std::size_t(winner)) * 103 / 100);
}

TEST_CASE("Once a race is won, the ranks talk ever more rarely") {
  Program program;
  const Times times{100us, 200us, 200us};
  program.repeat(200, times);
  const int before = program.agreements;
  program.trials = 0;
  program.repeat(2000, times);
  REQUIRE(program.trials == 0);
  REQUIRE(program.agreements > before);
  REQUIRE(program.agreements <= before + 8);
}

TEST_CASE("Data that stops shrinking has a race of its own") {
  Program program;
  REQUIRE(program.repeat(30, {10ms, 50ms, 50ms}) == Path::compressed);
  program.compressible = false;
  REQUIRE(program.repeat(60, {60ms, 50ms, 50ms}) == Path::native);
  program.compressible = true;
  program.trials = 0;
  REQUIRE(program.repeat(60, {10ms, 50ms, 50ms}) == Path::compressed);
  REQUIRE(program.trials == 0);
}

TEST_CASE("A verdict is inherited until the calls that it was good for are used up") {
  RaceHistory history;
  const Times times{9ms, 7ms, 2ms};
  const auto trials_in = [&](int calls, std::uint64_t bytes = 1 << 20) {
    Program program;
    program.learner = Learner({}, &history);
    REQUIRE(program.repeat(calls, times, bytes) == Path::native);
    return program.trials;
  };
  REQUIRE(trials_in(30) > 0);
  REQUIRE(trials_in(30) == 0);
  REQUIRE(trials_in(30, 1 << 23) > 0);
  int later_trials = 0;
  for (int communicator = 0; communicator < 40; ++communicator) later_trials += trials_in(400);
  REQUIRE(later_trials > 0);
}

TEST_CASE("A trial of native MPI waits while compression saves much, but not for ever") {
  Program program;
  // Even a short call would be long without compression.
  const Race::Duration unit = GENERATE(1000us, 40us);
  program.compressed = {.raw_bytes = 4 << 20, .wire_bytes = 1 << 20, .codec_time = 10 * unit};
  // The wire is not what takes the time, but only a trial can tell.
  const Times times{100 * unit, 95 * unit, 60 * unit};
  for (int call = 0; call < 16; ++call) REQUIRE(program.call(times) == Path::compressed);
  REQUIRE(program.trials == 1);
  REQUIRE(program.repeat(30, times) == Path::native);
}

TEST_CASE("A trial of native MPI does not wait if it is short, or if little is saved") {
  const auto [time, wire_bytes, codec_time] =
      GENERATE(table<Race::Duration, std::uint64_t, Race::Duration>(
          {{1ms, 25, 100us}, {100ms, 90, 1ms}, {100ms, 25, 80ms}}));
  Program program;
  program.compressed = {
      .raw_bytes = 100 << 16, .wire_bytes = wire_bytes << 16, .codec_time = codec_time};
  REQUIRE(program.repeat(2, {time, time, time}) == Path::native);
}

TEST_CASE("A clear verdict serves similar sizes for a while, and a narrow one does not") {
  const auto [times, winner, is_clear] = GENERATE(table<Times, Path, bool>({
      {{20ms, 70ms, 70ms}, Path::compressed, true},
      {{90ms, 70ms, 20ms}, Path::native, true},
      {{60ms, 70ms, 70ms}, Path::compressed, false},
  }));
  RaceHistory history;
  Program program;
  program.learner = Learner({}, &history);
  REQUIRE(program.repeat(30, times) == winner);
  // Another communicator takes it over.
  program.learner = Learner({}, &history);
  program.trials = 0;
  REQUIRE(program.repeat(2, times) == winner);
  REQUIRE(program.repeat(20, times, 1 << 22) == winner);
  REQUIRE((program.trials == 0) == is_clear);
  program.repeat(40, times, 1 << 22);
  REQUIRE(program.trials > 0);
}

/// Two ranks, each on a thread of its own.
class Pair {
 public:
  /// The paths that `rank` takes on a new communicator.
  std::vector<Path> paths(int rank, RaceHistory& history, const Times& times) {
    Member team(*this, rank);
    Learner learner({}, &history);
    std::vector<Path> taken;
    for (int call = 0; call < 20000; ++call) {
      const Learner::Turn turn =
          learner.begin({}, {.bytes = 1 << 20, .ranks = 2, .nodes = 2}, team);
      if (turn.trial != nullptr) Learner::finish(turn, times.at(std::size_t(turn.path)), team);
      taken.push_back(turn.path);
    }
    return taken;
  }

 private:
  struct Member final : Learner::Team {
    Member(Pair& both, int own) : pair(both), rank(own) {}
    bool data_compressible() override { return true; }
    void agree_on_maximum(std::span<std::int64_t> values) override {
      pair.notes_.at(rank).assign(values.begin(), values.end());
      pair.met_.arrive_and_wait();
      std::ranges::transform(values, pair.notes_.at(1 - rank), values.begin(), std::ranges::max);
      pair.met_.arrive_and_wait();
    }

    Pair& pair;
    int rank;
  };

  std::array<std::vector<std::int64_t>, 2> notes_;
  std::barrier<> met_{2};
};

TEST_CASE("Ranks that hold opposite verdicts take the same paths") {
  const std::array<Times, 2> times{Times{2ms, 7ms, 7ms}, Times{9ms, 7ms, 2ms}};
  std::array<RaceHistory, 2> histories;
  for (const int rank : {0, 1}) {
    Program earlier;
    earlier.learner = Learner({}, &histories.at(rank));
    REQUIRE(earlier.repeat(30, times.at(rank)) == (rank == 0 ? Path::compressed : Path::native));
  }
  Pair pair;
  std::vector<Path> second;
  std::thread other([&] { second = pair.paths(1, histories[1], times[0]); });
  const std::vector<Path> first = pair.paths(0, histories[0], times[0]);
  other.join();
  REQUIRE((first == second));
  REQUIRE(first.front() == Path::native);
  REQUIRE(first.back() == Path::compressed);
}

TEST_CASE("Native never runs where its bits would differ") {
  Program program;
  program.kind.with_native = false;
  for (int call = 0; call < 100; ++call) REQUIRE(program.call({9ms, 8ms, 1ms}) != Path::native);
}

TEST_CASE("Sizes within one class do not decide a race") {
  Program program;
  for (int call = 0; call < 60; ++call) {
    const int scale = call % 3 == 0 ? 10 : 19;
    program.call({scale * 5ms, scale * 5ms, scale * 4ms}, std::uint64_t(scale) * 110'000);
  }
  REQUIRE(program.result.value().winner == Path::native);
}

TEST_CASE("An edge follows the nearest race of calls at least as large") {
  Program program;
  REQUIRE_FALSE(program.learner.winner(program.kind, 1 << 20));
  program.repeat(30, {9ms, 7ms, 2ms}, 1 << 18);
  program.repeat(30, {20ms, 70ms, 70ms}, 1 << 22);
  REQUIRE(program.learner.winner(program.kind, 1 << 16) == Path::native);
  REQUIRE(program.learner.winner(program.kind, 1 << 21) == Path::compressed);
  REQUIRE(program.learner.winner(program.kind, 1 << 23) == Path::compressed);
  REQUIRE_FALSE(program.learner.winner(program.kind, 1 << 24));
  REQUIRE_FALSE(program.learner.winner({Collective::gather}, 1 << 22));
}

/// Counting from 1.
std::vector<std::uint64_t> comparisons_in(Epoch& probe, std::uint64_t calls) {
  std::vector<std::uint64_t> due;
  for (std::uint64_t call = 1; call <= calls; ++call) {
    if (!probe.due(false)) continue;
    due.push_back(call);
    probe.back_off();
  }
  return due;
}

TEST_CASE("Small calls compare their sizes late, and ever more rarely") {
  Epoch probe(4);
  const std::vector<std::uint64_t> due = comparisons_in(probe, 10000);
  REQUIRE(due.front() == 4);
  REQUIRE(due.size() < 35);
  for (std::size_t i = 1; i < due.size(); ++i) REQUIRE(due[i] - due[i - 1] <= longest_epoch);
}

TEST_CASE("An epoch remembers a call that it missed, and can watch every call") {
  Epoch probe(4);
  REQUIRE_FALSE(probe.due(true));
  REQUIRE(probe.take_missed());
  REQUIRE_FALSE(probe.take_missed());
  probe.watch(50);
  REQUIRE(comparisons_in(probe, 50).size() == 50);
  REQUIRE(comparisons_in(probe, 50).size() < 8);
}

}  // namespace
}  // namespace venturi
