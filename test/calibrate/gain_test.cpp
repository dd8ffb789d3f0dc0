#include "tools/command/gain.h"

#include <cmath>

#include "config/keys.h"
#include "config/report/describe.h"
#include "test/catch.h"
#include "tools/calibrate/targets.h"

namespace venturi {
namespace {

/// 100 calls between two nodes, whose data halves losslessly and shrinks by 4 under a bound.
RowReport calls(const char* name, const char* rule, double bytes, double seconds) {
  return {.collective = name,
          .rule = rule,
          .reason = "observing",
          .ranks = 2,
          .nodes = 2,
          .calls = 100,
          .rank_calls = 200,
          .mean_bytes = bytes,
          .seconds = seconds,
          .unhindered_call_seconds = seconds / 100,
          .samples = {
              .count = 1, .floating_share = 1, .lossless_ratio = 2, .range_error = {{1e-7, 4}}}};
}

/// The link carries 100 MB a second.
Report run_of(std::vector<RowReport> rows, double codec_speed = 1e18) {
  return {.ranks = 2,
          .ranks_counted = 2,
          .rows = std::move(rows),
          .machine = {2, 1e8, codec_speed, codec_speed}};
}

double rounded(double seconds) { return std::round(seconds * 1000) / 1000; }

TEST_CASE("a sum gains from its schedule, but losslessly only from the lossless threshold") {
  const Report large = run_of({calls("allreduce", "default-reduce", 8e6, 12)});
  CHECK(rounded(Estimate(large).saved_by_default()) == 12 - 4);
  CHECK(rounded(Estimate(large).saved(range_bounds, 1e-7)) == 12 - 2);
  const Report small = run_of({calls("allreduce", "default-reduce", 4e5, 0.4)});
  CHECK(Estimate(small).saved_by_default() == 0);
  CHECK(rounded(Estimate(small).saved(range_bounds, 1e-7)) == 0.3);
}

TEST_CASE("an exchange gains only on its bytes, and only while the codec outruns the link") {
  const RowReport exchange = calls("alltoall", "default-pairwise", 8e6, 7);
  const Report fast = run_of({exchange});
  CHECK(rounded(Estimate(fast).saved_by_default()) == 2);
  const Report slow = run_of({exchange}, 1e8);
  CHECK(Estimate(slow).saved(range_bounds, 1e-7) == 0);
}

TEST_CASE("an Alltoall of small blocks also gains the messages that merging spares") {
  RowReport exchange = calls(GENERATE("alltoall", "alltoallw"), "default-alltoall", 64 << 10, 1);
  exchange.rank_calls = 1600;
  exchange.samples.lossless_ratio = 1;
  exchange.ranks = 16;
  exchange.nodes = 4;
  // Nine messages of five microseconds, in each of 100 calls.
  CHECK(rounded(1000 * Estimate(run_of({exchange})).saved_by_default()) == 4.5);
}

TEST_CASE("calibration gives small sends a bound where the link is slow and they matter") {
  const auto threshold = [](double link_speed, double small_bytes, std::uint64_t small_calls,
                            bool timed = true) {
    RowReport small = calls("send", "default-send", small_bytes, 1);
    small.calls = small_calls;
    small.rank_calls = 2 * small_calls;
    Report report = run_of({calls("send", "default-send", 4e6, 4), small}, 2e9);
    report.wall_seconds = 5;
    report.machine.link_speed = link_speed;
    const calibrate::Targets targets(report, timed);
    REQUIRE(targets.prospects().size() == 1);
    for (const Rule& lossless : targets.rules_with({std::nullopt})) {
      CHECK(lossless.match.min_send_bytes == 16384);
    }
    return find_key("min_bytes")->show(targets.rules_with({-7}).at(0));
  };
  CHECK(threshold(1e8, 5000, 20'000) == R"("4KiB")");
  CHECK(threshold(1e8, 9000, 20'000) == R"("8KiB")");
  CHECK(threshold(1e8, 5000, 100).empty());
  CHECK(threshold(1e10, 5000, 2'000'000).empty());
  CHECK(threshold(1e8, 5000, 20'000, false).empty());
}

TEST_CASE("sends own the time in waits, and gain nothing by default") {
  const Report report =
      run_of({calls("send", "default-send", 4e6, 1), {.collective = "wait", .seconds = 3}});
  CHECK(Estimate(report).saved_by_default() == 0);
  CHECK(rounded(Estimate(report).saved(range_bounds, 1e-7)) == 3);
}

TEST_CASE("a send gains nothing unless it shrinks by a quarter") {
  Report report = run_of({calls("send", "default-send", 4e6, 4)});
  report.rows.front().samples.lossless_ratio = 1.3;
  CHECK(Estimate(report).saved() == 0);
}

TEST_CASE("nonblocking calls between nodes own the time in waits, but not that of local sends") {
  Report report = run_of({calls("iallreduce", "default-reduce", 8e6, 0),
                          calls("send", "", 8e6, 5),
                          {.collective = "wait", .seconds = 12}});
  report.rows[1].nodes = 1;
  CHECK(Estimate(report).saved_by_default() == 0);
  CHECK(rounded(Estimate(report).saved()) == 12 - 4);
}

TEST_CASE("the rows of small calls fold") {
  Report report;
  for (const std::uint64_t bytes : {8, 64, 65536}) {
    report.rows.push_back({.collective = "bcast",
                           .min_bytes = bytes,
                           .max_bytes = 2 * bytes - 1,
                           .reason = bytes < 100 ? "small" : "observing",
                           .calls = 5,
                           .seconds = 1});
  }
  const std::vector<RowReport> rows = folded_rows(report);
  REQUIRE(rows.size() == 2);
  CHECK(label(rows.front()) == "bcast 8B-128B");
  CHECK(rows.front().calls == 10);
  CHECK(calls_section(report, SIZE_MAX).rows.size() == 3);
}

}  // namespace
}  // namespace venturi
